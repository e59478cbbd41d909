"""Placing marked spans in their text, though annotation tools count characters in several ways."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import regex

from seqwright.shared.errors import Origin, UserError, quoted
from seqwright.shared.text.patterns import UNSPACED
from seqwright.tasks.ner.tags import Span

_INSIDE_A_WORD = regex.compile(rf"[^\W_{UNSPACED}]{{2}}|.\p{{M}}", regex.DOTALL)
_REMEDY = "Correct its offsets, which count characters from 0."


class Mark(NamedTuple):
    """A span as the file gives it, perhaps with the text that it is meant to cover."""

    start: int
    end: int
    label: str
    quote: str | None = None


class Counting(NamedTuple):
    description: str
    width: Callable[[str], int] | None = None
    """The units that a character takes, if not 1."""
    crlf_once: bool = False
    shift: tuple[int, int] = (0, 0)
    """What is added to a start and an end."""

    def spans(self, text: str, marks: Sequence[Mark]) -> list[Span]:
        """In characters. An offset that is no character's edge becomes -1."""
        place = self._placing(text)
        return [
            Span(place(mark.start + self.shift[0]), place(mark.end + self.shift[1]), mark.label)
            for mark in marks
        ]

    def _placing(self, text: str) -> Callable[[int], int]:
        if not (self.width and not text.isascii()) and not (self.crlf_once and "\r\n" in text):
            return lambda offset: offset if 0 <= offset <= len(text) else -1
        widths = (
            0 if self.crlf_once and text.startswith("\r\n", place) else self._width(character)
            for place, character in enumerate(text)
        )
        counted = list(enumerate(itertools.accumulate(widths, initial=0)))
        # Of places with one count, the last is right for an accent and the first for CRLF.
        places = {n: place for place, n in (reversed(counted) if self.crlf_once else counted)}
        return lambda offset: places.get(offset, -1)

    def _width(self, character: str) -> int:
        return self.width(character) if self.width else 1


def _utf16_units(character: str) -> int:
    return 2 if character > "\uffff" else 1


CHARACTERS = Counting("characters")
COUNTINGS = (
    CHARACTERS,
    Counting("an emoji as two characters", _utf16_units),
    Counting("CRLF as one character", crlf_once=True),
    Counting("an emoji as two characters and CRLF as one", _utf16_units, crlf_once=True),
    Counting("bytes of UTF-8", lambda character: len(character.encode())),
    Counting("a letter and its accent as one", lambda c: 0 if unicodedata.combining(c) else 1),
    Counting("up to the last character, and not past it", shift=(0, 1)),
    Counting("from 1", shift=(-1, -1)),
    Counting("from 1, up to the last character", shift=(-1, 0)),
)


def likely_countings(records: Iterable[tuple[str, Sequence[Mark]]]) -> list[Counting]:
    """The ways of counting that a file shows signs of, the best fit first.

    Another way counts only if more records fit the words under it than under Python's.
    """
    gains = Counter[Counting]()
    for text, marks in records:
        usual = _all_fit(text, marks, CHARACTERS)
        for counting in COUNTINGS[1:] if marks else ():
            gains[counting] += _all_fit(text, marks, counting) - usual
    return [counting for counting, gain in gains.most_common() if gain > 0] + [CHARACTERS]


def place_spans(
    text: str, marks: Sequence[Mark], likely: Sequence[Counting], origin: Origin
) -> tuple[list[Span], Counting]:
    """The spans without the spaces at their edges, and how their offsets were counted."""
    is_quoted = bool(marks) and all(mark.quote for mark in marks)
    candidates = [CHARACTERS, *likely, *COUNTINGS] if is_quoted else likely
    counting = next((c for c in candidates if _all_fit(text, marks, c)), None)
    if counting is None:  # then a span cuts a word, or is wrong
        placeable = (c for c in likely if all(0 <= a < b for a, b, _ in c.spans(text, marks)))
        counting = CHARACTERS if is_quoted else next(placeable, CHARACTERS)
    spans = counting.spans(text, marks)
    counting = CHARACTERS if spans == CHARACTERS.spans(text, marks) else counting
    return [_trimmed(text, *pair, origin) for pair in zip(spans, marks, strict=True)], counting


def _all_fit(text: str, marks: Sequence[Mark], counting: Counting) -> bool:
    spans = counting.spans(text, marks)
    return all(_fits(text, span, mark.quote) for span, mark in zip(spans, marks, strict=True))


def _fits(text: str, span: Span, quote: str | None) -> bool:
    """Whether it covers what it quotes or, without a quote, whole words."""
    start, end, _ = span
    covered = text[start:end]
    if not 0 <= start < end:
        return False
    if quote is not None:
        return _plain(covered) == _plain(quote)
    cuts_a_word = any(edge and _INSIDE_A_WORD.match(text, edge - 1) for edge in (start, end))
    return covered == covered.strip() and not cuts_a_word


def _plain(quote: str) -> str:
    """Label Studio quotes a line break as a backslash and an n, or leaves it out."""
    return "".join(quote.replace("\\n", " ").split())


def _trimmed(text: str, span: Span, mark: Mark, origin: Origin) -> Span:
    covered, stated = text[span.start : span.end], f"The span {mark.start}-{mark.end}"
    if not (0 <= span.start < span.end and covered.strip()):
        cause = f"{stated} is empty or outside the text of {len(text)} characters."
        raise UserError(cause, _REMEDY, origin)
    if mark.quote is not None and not _fits(text, span, mark.quote):
        raise UserError(
            f"{stated} is {quoted(covered)}, not {quoted(mark.quote)}.", _REMEDY, origin
        )
    start = span.start + len(covered) - len(covered.lstrip())
    return Span(start, start + len(covered.strip()), span.label)
