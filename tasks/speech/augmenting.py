"""Making more of little speech: other speeds, noise, pauses, joined clips and clips of nothing."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from seqwright.shared.data.batching import WHOLE, Arrays, Batches, Shard
from seqwright.shared.errors import Origin
from seqwright.tasks.speech.config import SpeechModel
from seqwright.tasks.speech.records import SAMPLE_RATE

WITHOUT_SPEECH = 0.02
"""Clips of noise for each real one. They teach the model to say nothing."""
SHORTEST_JOIN = 3 * SAMPLE_RATE


class Utterance(NamedTuple):
    samples: np.ndarray
    transcript: str
    origin: Origin
    speaker: str | None = None


def with_extras(
    utterances: Iterable[Utterance], joined: float, longest: int, seed: int
) -> Iterator[Utterance]:
    """The utterances, and some that are made from them, no longer than the longest."""
    random, recent = np.random.default_rng(seed), deque[Utterance](maxlen=500)
    for utterance in utterances:
        yield utterance
        if random.random() < joined:
            peers = [other for other in recent if other.speaker == utterance.speaker]
            if chain := _chain(utterance, peers, max(longest, SHORTEST_JOIN), random):
                yield chain
        if random.random() < WITHOUT_SPEECH:
            yield Utterance(0.02 * noise(len(utterance.samples), random), "", utterance.origin)
        recent.append(utterance)


def noise(length: int, random: np.random.Generator) -> np.ndarray:
    """Anything from a hiss to a rumble, with a power of 1."""
    from scipy.signal import lfilter

    pole = 1 - 10 ** random.uniform(-2, 0)
    white = random.standard_normal(length, np.float32)
    return lfilter([(1 - pole**2) ** 0.5], [1, -pole], white).astype(np.float32)


def _chain(
    first: Utterance, peers: list[Utterance], longest: int, random: np.random.Generator
) -> Utterance | None:
    chain = first
    for index in random.permutation(len(peers))[: random.integers(1, 5)]:
        pause = np.zeros(int(random.uniform(0.05, 0.6) * SAMPLE_RATE), np.float32)
        samples = np.concatenate([chain.samples, pause, peers[index].samples])
        if len(samples) <= longest:
            said = f"{chain.transcript} {peers[index].transcript}".strip()
            chain = Utterance(samples, said, first.origin)
    return None if chain is first else chain


class AugmentedBatches(Batches):
    """Varies each clip anew in each batch, within the room that the batch's shape leaves it.

    `extent` is each clip's samples, and the fewest that its transcript needs.
    """

    def __init__(self, batches: Batches, config: SpeechModel, seed: int) -> None:
        self._batches, self._config, self._seed = batches, config, seed
        self.per_epoch = batches.per_epoch

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        batch = self._batches.read(index, shard)
        first_row = shard.first * len(batch["audio"]) // shard.count
        clean = batch["audio"].reshape(len(batch["audio"]), -1).astype(np.float32) / 2**15
        audio, lengths = np.zeros_like(clean), np.zeros((len(clean), 1), np.int32)
        for row, (length, needed) in enumerate(batch["extent"]):
            if length:
                random = np.random.default_rng([self._seed, index, 1 + first_row + row])
                varied = self._vary(clean[row, :length], needed, clean.shape[1], random)
                audio[row, : len(varied)], lengths[row] = varied, len(varied)
        return {"audio": audio, "lengths": lengths, "labels": batch["labels"]}

    def origins(self, index: int) -> Sequence[Origin]:
        return self._batches.origins(index)

    def _vary(
        self, samples: np.ndarray, needed: int, room: int, random: np.random.Generator
    ) -> np.ndarray:
        """Another speed (Ko et al. 2015), silence around it, and noise."""
        change = self._config.speed_change
        length = int(
            np.clip(len(samples) * random.uniform(1 - change, 1 + change), max(needed, 1), room)
        )
        samples = soxr.resample(samples, len(samples), length, "LQ")[:length]
        spare = random.integers(room - length + 1) * (random.random() < 0.3)
        before = random.integers(spare + 1)
        samples = np.pad(samples, (before, length + spare - before - len(samples)))
        if random.random() < self._config.noisy:
            samples += samples.std() * 10 ** -random.uniform(0.6, 2) * noise(len(samples), random)
        return samples
