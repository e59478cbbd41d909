"""Favouring the user's terms in a CTC transcript, by word spotting (Andrusenko et al. 2024).

A term replaces similar words if the path that spells it is nearly as likely as theirs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from seqwright.shared.errors import UserError, quoted
from seqwright.tasks.speech.forced_alignment import Emissions, force_align, spell
from seqwright.tasks.speech.records import Word
from seqwright.tasks.speech.spelling import normalise, words

MIN_SIMILARITY = 55
MARGIN_SECONDS = 0.3
FREE_LETTERS = 2
"""A term earns its boost for each further letter, since a short one is like too many words."""


class Match(NamedTuple):
    gain: float
    first: int
    after: int
    words: list[Word]


class Hotwords:
    def __init__(self, listed: str, alphabet: Sequence[str]) -> None:
        ids = {symbol: index for index, symbol in enumerate(alphabet)}
        self._terms = listed.split(", ")
        self._spellings = [[spell(w, ids) for w in words(normalise(t))] for t in self._terms]
        for term, spelling in zip(self._terms, self._spellings, strict=True):
            if not (spelling and all(spelling)):
                cause = f"The model cannot spell the hotword {quoted(term)}."
                raise UserError(cause, "Write it in its letters, as it is spoken.")
        self._letters = ["".join(alphabet[x] for w in each for x in w) for each in self._spellings]

    def mend(self, heard: Sequence[Word], emissions: Emissions, boost: float) -> list[Word]:
        """Of matches that overlap, the one with the most to spare is taken."""
        parts = [[word] for word in heard]
        is_taken = np.zeros(len(heard), bool)
        for match in sorted(self._matches(heard, emissions, boost), key=lambda m: -m.gain):
            if not is_taken[match.first : match.after].any():
                is_taken[match.first : match.after] = True
                parts[match.first : match.after] = [
                    match.words,
                    *[[]] * (match.after - match.first - 1),
                ]
        return [word for part in parts for word in part]

    def _matches(
        self, heard: Sequence[Word], emissions: Emissions, boost: float
    ) -> Iterator[Match]:
        longest = max(map(len, self._spellings)) + 2
        for first in range(len(heard)):
            for after in range(first + 1, min(first + longest, len(heard)) + 1):
                letters = "".join(word.word for word in heard[first:after])
                similar = process.extract(
                    letters, self._letters, scorer=fuzz.ratio, score_cutoff=MIN_SIMILARITY, limit=3
                )
                begin = max(
                    heard[first].start - MARGIN_SECONDS, heard[first - 1].end if first else 0
                )
                end = min(
                    [
                        heard[after - 1].end + MARGIN_SECONDS,
                        *(w.start for w in heard[after : after + 1]),
                    ]
                )
                frames = slice(emissions.frame_at(begin) if begin else 0, emissions.frame_at(end))
                for term_letters, _, index in similar:
                    cost, spans = force_align(emissions.log_probs[frames], self._spellings[index])
                    gain = boost * max(len(term_letters) - FREE_LETTERS, 0) - cost
                    if gain >= 0:
                        times = [
                            emissions.time_of(frames.start + x)
                            for span in spans
                            for x in span or ()
                        ]
                        yield Match(gain, first, after, _timed(self._terms[index], times))


def _timed(term: str, times: Sequence[float]) -> list[Word]:
    """As the user wrote it: in words, if each of those was aligned as one."""
    written = term.split()
    if 2 * len(written) != len(times):
        return [Word(term, times[0], times[-1])]
    return list(map(Word, written, times[::2], times[1::2]))
