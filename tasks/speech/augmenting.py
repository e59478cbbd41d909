"""Audio augmentation: speed perturbation, noise, silence, concatenation and noise-only clips."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from seqwright.shared.data.batching import WHOLE, Arrays, Batches, Shard
from seqwright.shared.errors import Origin
from seqwright.tasks.speech.config import SpeechModel
from seqwright.tasks.speech.records import SAMPLE_RATE

NOISE_ONLY_RATE = 0.02
"""Noise-only clips per real clip. They teach the model to emit only blanks."""
MIN_CONCAT_LIMIT = 3 * SAMPLE_RATE


class Utterance(NamedTuple):
    samples: np.ndarray
    transcript: str
    origin: Origin
    speaker: str | None = None


def with_synthetic(
    utterances: Iterable[Utterance], joined: float, longest: int, seed: int
) -> Iterator[Utterance]:
    """Yield the utterances, plus noise-only clips and concatenations of one speaker's clips."""
    random, recent = np.random.default_rng(seed), deque[Utterance](maxlen=500)
    for utterance in utterances:
        yield utterance
        if random.random() < joined:
            peers = [other for other in recent if other.speaker == utterance.speaker]
            if chain := _concatenate(utterance, peers, max(longest, MIN_CONCAT_LIMIT), random):
                yield chain
        if random.random() < NOISE_ONLY_RATE:
            yield Utterance(0.02 * noise(len(utterance.samples), random), "", utterance.origin)
        recent.append(utterance)


def noise(length: int, random: np.random.Generator) -> np.ndarray:
    """Coloured noise of unit power, from nearly white to strongly low-passed."""
    from scipy.signal import lfilter

    pole = 1 - 10 ** random.uniform(-2, 0)
    white = random.standard_normal(length, np.float32)
    return lfilter([(1 - pole**2) ** 0.5], [1, -pole], white).astype(np.float32)


def _concatenate(
    first: Utterance, peers: list[Utterance], longest: int, random: np.random.Generator
) -> Utterance | None:
    chain = first
    for index in random.permutation(len(peers))[: random.integers(1, 5)]:
        pause = np.zeros(int(random.uniform(0.05, 0.6) * SAMPLE_RATE), np.float32)
        samples = np.concatenate([chain.samples, pause, peers[index].samples])
        if len(samples) <= longest:
            text = f"{chain.transcript} {peers[index].transcript}".strip()
            chain = Utterance(samples, text, first.origin)
    return None if chain is first else chain


class AugmentedBatches(Batches):
    """Augments each clip anew in each batch, within the batch's padded length.

    `extent` holds each clip's length and the minimum that its transcript needs, in samples.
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
                augmented = self._augment(clean[row, :length], needed, clean.shape[1], random)
                audio[row, : len(augmented)], lengths[row] = augmented, len(augmented)
        return {"audio": audio, "lengths": lengths, "labels": batch["labels"]}

    def origins(self, index: int) -> Sequence[Origin]:
        return self._batches.origins(index)

    def _augment(
        self, samples: np.ndarray, needed: int, limit: int, random: np.random.Generator
    ) -> np.ndarray:
        """Speed perturbation (Ko et al. 2015), silence padding and additive noise."""
        change = self._config.speed_change
        length = int(
            np.clip(len(samples) * random.uniform(1 - change, 1 + change), max(needed, 1), limit)
        )
        samples = soxr.resample(samples, len(samples), length, "LQ")[:length]
        spare = random.integers(limit - length + 1) * (random.random() < 0.3)
        before = random.integers(spare + 1)
        samples = np.pad(samples, (before, length + spare - before - len(samples)))
        if random.random() < self._config.noisy:
            samples += samples.std() * 10 ** -random.uniform(0.6, 2) * noise(len(samples), random)
        return samples
