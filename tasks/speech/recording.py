"""A recording as it streams past: its samples, where it is quiet, and what was wrong with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from seqwright.tasks.speech import audio
from seqwright.tasks.speech.records import SAMPLE_RATE, Word

LEVELS_PER_SECOND = 50
PAUSE_SECONDS = 0.3
"""A word holds no longer quiet stretch."""
SECONDS_PER_WORD, SECONDS_PER_LETTER = 1.0, 0.15
"""Together, the longest that a word can take."""


class Recording:
    """Iterating gives its samples, once. A fault ends them, and is kept in `error`."""

    def __init__(self, source: str | bytes | np.ndarray, channel: int | None = None) -> None:
        self._source, self.channel = source, channel
        self.error, self.warnings = "", list[str]()
        self._powers = [np.zeros(0, np.float32)]

    def __iter__(self) -> Iterator[np.ndarray]:
        size, rest = SAMPLE_RATE // LEVELS_PER_SECOND, np.zeros(0, np.float32)
        try:
            for samples in self._stream():
                rest = np.concatenate([rest, samples])
                whole = len(rest) - len(rest) % size
                self._powers.append(rest[:whole].reshape(-1, size).var(axis=1))
                rest = rest[whole:]
                yield samples
        except audio.UnusableAudio as reason:
            self.error = str(reason)

    def _stream(self) -> Iterator[np.ndarray]:
        if isinstance(self._source, np.ndarray):
            yield self._source
        elif self._source.strip():
            yield from audio.stream(self._source, self.channel, self.warnings.append)

    def without_pauses(self, words: Sequence[Word], trim_edges: bool) -> list[Word]:
        """Shorten each word that spans a pause to its longest voiced part.

        Args:
            trim_edges: Also take shorter quiet off its ends, for a model whose words abut.
        """
        levels = 10 * np.log10(np.concatenate(self._powers) + 1e-12)
        if not len(levels):
            return list(words)
        floor, top = np.percentile(levels, [5, 99])
        is_voiced = levels > max(top - 40, min(floor + 6, top - 15))
        befores = ["."] + [word.word for word in words]
        return [
            _capped(_voiced_part(word, is_voiced, trim_edges), opens=not before[-1:].isalnum())
            for word, before in zip(words, befores, strict=False)
        ]


def _voiced_part(word: Word, is_voiced: np.ndarray, trim_edges: bool) -> Word:
    first, after = (round(time * LEVELS_PER_SECOND) for time in (word.start, word.end))
    voiced, pause = (
        first + np.flatnonzero(is_voiced[first:after]),
        PAUSE_SECONDS * LEVELS_PER_SECOND,
    )
    if not len(voiced):
        return replace(word, end=round(min(word.end, word.start + PAUSE_SECONDS), 3))
    if not trim_edges and np.diff([first, *voiced, after]).max() <= pause:
        return word
    part = max(np.split(voiced, np.flatnonzero(np.diff(voiced) > pause) + 1), key=len)
    start, end = int(part[0]) / LEVELS_PER_SECOND, int(part[-1] + 1) / LEVELS_PER_SECOND
    return replace(word, start=max(word.start, start), end=min(word.end, end))


def _capped(word: Word, opens: bool) -> Word:
    """Over music or noise no pause is quiet. It then lies before a word that `opens` a phrase."""
    longest = SECONDS_PER_WORD + SECONDS_PER_LETTER * len(word.word)
    if word.end - word.start <= longest:
        return word
    if opens:
        return replace(word, start=round(word.end - longest / 2, 3))
    return replace(word, end=round(word.start + longest / 2, 3))
