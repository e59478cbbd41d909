"""CTC forced alignment: the likeliest path that spells given words (Viterbi)."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from seqwright.tasks.speech.records import BLANK, SPACE

Spelling = Sequence[int]


class Emissions(NamedTuple):
    log_probs: np.ndarray
    """[frames, symbols], of a whole recording."""
    frame_seconds: float

    def frame_at(self, seconds: float) -> int:
        """The inverse of `time_of`, as `spell` counts."""
        return max(0, round(seconds / self.frame_seconds + 0.5 - 1e-3))

    def time_of(self, frame: int) -> float:
        return round(max(0.0, (frame - 0.5) * self.frame_seconds), 3)


class Path(NamedTuple):
    cost: float
    """How far its log-probability lies below that of the greedy path."""
    spans: list[tuple[int, int] | None]
    """Each word's first frame and the one after its last; None if it was skipped."""


def spell(word: str, ids: Mapping[str, int]) -> list[int]:
    """A normalised word's symbols, without the accents that the alphabet lacks. Empty if it has a
    digit or a letter that the model cannot write."""
    plain = (x if x in ids else unicodedata.normalize("NFKD", x) for x in word)
    letters = [x for x in "".join(plain) if x in ids or not (x == "'" or unicodedata.combining(x))]
    return [ids[x] for x in letters] if all(x in ids for x in letters) else []


def force_align(log_probs: np.ndarray, words: Sequence[Spelling], slack: float = np.inf) -> Path:
    """With a finite `slack`, a word may be skipped at that cost for each letter, and a frame
    between words may hold other speech at that cost."""
    symbols, gaps = [-1], [0]  # the states: a gap, then each word's letters and blanks, and a gap
    for word in words:
        symbols += [symbol for letter in word for symbol in (letter, BLANK)]
        symbols[-1] = -1
        gaps.append(len(symbols) - 1)
    states, state = np.array(symbols), np.arange(len(symbols))
    may_jump = (states > 0) & (np.roll(states, 1) == BLANK) & (states != np.roll(states, 2))
    skipped = np.cumsum([0, *map(len, words)]) * min(slack, 1e6)

    scores = log_probs - log_probs.max(axis=1, keepdims=True)
    in_gap = np.maximum(scores[:, [BLANK, SPACE]].max(axis=1, keepdims=True), -slack)
    scores = np.hstack([scores, in_gap])  # which the symbol -1 finds

    best = np.full(len(states), -np.inf)
    best[gaps], sources = -skipped, np.zeros((len(scores), len(states)), np.int32)
    options = np.full((3, len(states)), -np.inf)
    for frame, row in enumerate(scores):
        options[0], options[1, 1:] = best, best[:-1]
        options[2, 2:] = np.where(may_jump[2:], best[:-2], -np.inf)
        best, source = options.max(axis=0) + row[states], state - options.argmax(axis=0)
        # From a gap, skip to any later one.
        gained = np.maximum.accumulate(best[gaps] + skipped)
        origin = np.maximum.accumulate(np.where(best[gaps] + skipped == gained, gaps, 0))
        best[gaps], source[gaps] = gained - skipped, source[origin]
        sources[frame] = source

    last = len(states) - 1 - int(len(states) > 1 and best[-2] > best[-1])
    cost, path = -float(best[last]), np.zeros(len(scores), np.int32)
    for frame in reversed(range(len(scores))):
        path[frame], last = last, sources[frame, last]
    firsts, afters = np.searchsorted(path, gaps[:-1], "right"), np.searchsorted(path, gaps[1:])
    pairs = zip(firsts.tolist(), afters.tolist(), strict=True)
    return Path(cost, [(first, after) if first < after else None for first, after in pairs])
