"""CTC prefix beam search with a character n-gram model (Hannun et al. 2014).

Greedy decoding takes the one likeliest path. This sums over the paths that spell the same prefix,
and adds the language model's opinion of each character.
"""

import functools
import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqwright.shared.text.ngram import KneserNey
from seqwright.tasks.speech.records import BLANK

UNLIKELY = 1e-4
"""A symbol with a lower probability in a frame starts no new prefix there."""


class LmWeights(NamedTuple):
    weight: float
    """The factor of the language model's log-probability."""
    bonus: float
    """What each character earns, since the language model alone would favour saying little."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class _Prefix:
    """A chain back through its characters, so that extending an hour's text copies nothing."""

    before: "_Prefix | None"
    frame: int
    """When its last character was heard."""
    recent: tuple[int, ...]
    """As many of its last characters as the language model looks at."""
    key: int
    """A hash of all its characters."""


@dataclass(slots=True)
class _Beam:
    """A prefix, and the weight of its paths that end in a blank and in its last character."""

    prefix: _Prefix
    in_blank: float = 0.0
    in_letter: float = 0.0

    @property
    def total(self) -> float:
        return self.in_blank + self.in_letter


class PrefixSearch:
    def __init__(self, model: KneserNey, width: int) -> None:
        self._width, self._memory = width, max(1, model.order - 1)
        self._next_log_probs = functools.lru_cache(20_000)(model.next_log_probs)

    def best_path(self, blocks: Iterable[np.ndarray], weights: LmWeights) -> np.ndarray:
        """From blocks of log-probabilities [frames, symbols] to a path that spells the best."""
        beams, frames = [_Beam(_Prefix(None, 0, (), 0), in_blank=1.0)], 0
        for block in blocks:
            for probabilities in np.exp(block.astype(np.float64)):
                beams = self._advance(beams, probabilities, frames, weights)
                frames += 1

        def if_ended(beam: _Beam) -> float:
            return beam.total * self._lm_factor(beam.prefix, BLANK, weights)

        return _path_of(max(beams, key=if_ended).prefix, frames)

    def _advance(
        self, beams: list[_Beam], probabilities: np.ndarray, frame: int, weights: LmWeights
    ) -> list[_Beam]:
        likely = np.flatnonzero(probabilities > UNLIKELY)
        likely = likely[np.argsort(-probabilities[likely])[: self._width]].tolist()
        chance, following = probabilities.tolist(), {}
        for beam in beams:  # the prefix stays as it is
            held = beam.in_letter * chance[beam.prefix.recent[-1]] if beam.prefix.recent else 0
            following[beam.prefix.key] = _Beam(beam.prefix, beam.total * chance[BLANK], held)
        for beam in beams:
            prefix = beam.prefix
            for symbol in likely:
                # To write a character twice, a path must have a blank in between.
                paths = beam.in_blank if prefix.recent[-1:] == (symbol,) else beam.total
                if symbol == BLANK or not paths:
                    continue
                gain = paths * chance[symbol] * self._lm_factor(prefix, symbol, weights)
                longer = following.get(key := hash((prefix.key, symbol)))
                if not longer or gain > longer.total:  # it is heard best here, so date it here
                    recent = (*prefix.recent, symbol)[-self._memory :]
                    longer = following.setdefault(key, _Beam(prefix))
                    longer.prefix = _Prefix(prefix, frame, recent, key)
                longer.in_letter += gain

        best = heapq.nlargest(self._width, following.values(), key=lambda beam: beam.total)
        scale = best[0].total  # products over many frames would underflow
        return [_Beam(b.prefix, b.in_blank / scale, b.in_letter / scale) for b in best if b.total]

    def _lm_factor(self, prefix: _Prefix, symbol: int, weights: LmWeights) -> float:
        return math.exp(
            weights.weight * self._next_log_probs(prefix.recent)[symbol] + weights.bonus
        )


def _path_of(prefix: _Prefix, frames: int) -> np.ndarray:
    """Each character at its frame, or just early enough to stay apart from the next."""
    path, later, following = np.full(frames, BLANK, np.int32), frames, BLANK
    while prefix.before:
        symbol = prefix.recent[-1]
        later = min(prefix.frame, later - 1 - (symbol == following))
        path[later], following, prefix = symbol, symbol, prefix.before
    return path
