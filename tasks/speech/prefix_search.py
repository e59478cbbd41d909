"""CTC prefix beam search with a character n-gram model (Hannun et al. 2014).

Greedy decoding takes the single likeliest path. This sums over the paths that collapse to the same
prefix, and adds the language model's score for each character (shallow fusion).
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

PRUNE_THRESHOLD = 1e-4
"""A symbol below this probability in a frame extends no prefix there."""


class LmWeights(NamedTuple):
    weight: float
    """Weight of the language model's log-probability."""
    bonus: float
    """Insertion bonus per character, since the language model alone favours short outputs."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class _Prefix:
    """A linked list of characters, so that extending a long prefix copies nothing."""

    parent: "_Prefix | None"
    frame: int
    """The frame at which the last character was emitted."""
    context: tuple[int, ...]
    """The last characters, as many as the language model conditions on."""
    key: int
    """A hash of all its characters."""


@dataclass(slots=True)
class _Beam:
    """A prefix, and the probabilities of its paths that end in a blank and in a non-blank."""

    prefix: _Prefix
    p_blank: float = 0.0
    p_nonblank: float = 0.0

    @property
    def total(self) -> float:
        return self.p_blank + self.p_nonblank


class PrefixSearch:
    def __init__(self, model: KneserNey, width: int) -> None:
        self._width, self._context_size = width, max(1, model.order - 1)
        self._next_log_probs = functools.lru_cache(20_000)(model.next_log_probs)

    def best_path(self, blocks: Iterable[np.ndarray], weights: LmWeights) -> np.ndarray:
        """Decode blocks of log-probabilities [frames, symbols] to a CTC path of the best prefix."""
        beams, frames = [_Beam(_Prefix(None, 0, (), 0), p_blank=1.0)], 0
        for block in blocks:
            for probabilities in np.exp(block.astype(np.float64)):
                beams = self._advance(beams, probabilities, frames, weights)
                frames += 1

        def final_score(beam: _Beam) -> float:
            return beam.total * self._lm_factor(beam.prefix, BLANK, weights)

        return _path_of(max(beams, key=final_score).prefix, frames)

    def _advance(
        self, beams: list[_Beam], probabilities: np.ndarray, frame: int, weights: LmWeights
    ) -> list[_Beam]:
        candidates = np.flatnonzero(probabilities > PRUNE_THRESHOLD)
        candidates = candidates[np.argsort(-probabilities[candidates])[: self._width]].tolist()
        probs, next_beams = probabilities.tolist(), {}
        for beam in beams:  # the prefix stays as it is
            repeat = beam.p_nonblank * probs[beam.prefix.context[-1]] if beam.prefix.context else 0
            next_beams[beam.prefix.key] = _Beam(beam.prefix, beam.total * probs[BLANK], repeat)
        for beam in beams:
            prefix = beam.prefix
            for symbol in candidates:
                # To write a character twice, a path must have a blank in between.
                paths = beam.p_blank if prefix.context[-1:] == (symbol,) else beam.total
                if symbol == BLANK or not paths:
                    continue
                gain = paths * probs[symbol] * self._lm_factor(prefix, symbol, weights)
                extended = next_beams.get(key := hash((prefix.key, symbol)))
                if not extended or gain > extended.total:  # keep its likeliest frame
                    context = (*prefix.context, symbol)[-self._context_size :]
                    extended = next_beams.setdefault(key, _Beam(prefix))
                    extended.prefix = _Prefix(prefix, frame, context, key)
                extended.p_nonblank += gain

        best = heapq.nlargest(self._width, next_beams.values(), key=lambda beam: beam.total)
        scale = best[0].total  # products over many frames would underflow
        return [_Beam(b.prefix, b.p_blank / scale, b.p_nonblank / scale) for b in best if b.total]

    def _lm_factor(self, prefix: _Prefix, symbol: int, weights: LmWeights) -> float:
        return math.exp(
            weights.weight * self._next_log_probs(prefix.context)[symbol] + weights.bonus
        )


def _path_of(prefix: _Prefix, frames: int) -> np.ndarray:
    """A CTC path with each character at its frame, or earlier if it would merge with the next."""
    path, later, following = np.full(frames, BLANK, np.int32), frames, BLANK
    while prefix.parent:
        symbol = prefix.context[-1]
        later = min(prefix.frame, later - 1 - (symbol == following))
        path[later], following, prefix = symbol, symbol, prefix.parent
    return path
