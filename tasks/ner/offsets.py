"""Aligning annotated spans with their text, whichever offset convention the tool used."""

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


class RawSpan(NamedTuple):
    """A span as the file gives it, perhaps with the text that it is meant to cover."""

    start: int
    end: int
    label: str
    quote: str | None = None


class Convention(NamedTuple):
    description: str
    width: Callable[[str], int] | None = None
    """The units that a character takes, if not 1."""
    crlf_once: bool = False
    shift: tuple[int, int] = (0, 0)
    """What is added to a start and an end."""

    def spans(self, text: str, raw_spans: Sequence[RawSpan]) -> list[Span]:
        """Convert to character offsets. An offset inside a character or out of range becomes -1."""
        place = self._offset_map(text)
        return [
            Span(place(raw.start + self.shift[0]), place(raw.end + self.shift[1]), raw.label)
            for raw in raw_spans
        ]

    def _offset_map(self, text: str) -> Callable[[int], int]:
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


CHARACTERS = Convention("characters")
CONVENTIONS = (
    CHARACTERS,
    Convention("an emoji as two characters", _utf16_units),
    Convention("CRLF as one character", crlf_once=True),
    Convention("an emoji as two characters and CRLF as one", _utf16_units, crlf_once=True),
    Convention("bytes of UTF-8", lambda character: len(character.encode())),
    Convention("a letter and its accent as one", lambda c: 0 if unicodedata.combining(c) else 1),
    Convention("up to the last character, and not past it", shift=(0, 1)),
    Convention("from 1", shift=(-1, -1)),
    Convention("from 1, up to the last character", shift=(-1, 0)),
)


def conventions_in(records: Iterable[tuple[str, Sequence[RawSpan]]]) -> list[Convention]:
    """The offset conventions that a file shows evidence of, best first.

    A convention qualifies only if more records align under it than under Python's indexing.
    """
    gains = Counter[Convention]()
    for text, raw_spans in records:
        usual = _all_aligned(text, raw_spans, CHARACTERS)
        for convention in CONVENTIONS[1:] if raw_spans else ():
            gains[convention] += _all_aligned(text, raw_spans, convention) - usual
    return [convention for convention, gain in gains.most_common() if gain > 0] + [CHARACTERS]


def align_spans(
    text: str, raw_spans: Sequence[RawSpan], likely: Sequence[Convention], origin: Origin
) -> tuple[list[Span], Convention]:
    """The spans in character offsets, trimmed of white space, and the convention that was used."""
    is_quoted = bool(raw_spans) and all(raw.quote for raw in raw_spans)
    candidates = [CHARACTERS, *likely, *CONVENTIONS] if is_quoted else likely
    convention = next((c for c in candidates if _all_aligned(text, raw_spans, c)), None)
    if convention is None:  # then a span cuts a word, or is wrong
        placeable = (c for c in likely if all(0 <= a < b for a, b, _ in c.spans(text, raw_spans)))
        convention = CHARACTERS if is_quoted else next(placeable, CHARACTERS)
    spans = convention.spans(text, raw_spans)
    convention = CHARACTERS if spans == CHARACTERS.spans(text, raw_spans) else convention
    return [
        _trimmed(text, *pair, origin) for pair in zip(spans, raw_spans, strict=True)
    ], convention


def _all_aligned(text: str, raw_spans: Sequence[RawSpan], convention: Convention) -> bool:
    spans = convention.spans(text, raw_spans)
    return all(
        _is_aligned(text, span, raw.quote) for span, raw in zip(spans, raw_spans, strict=True)
    )


def _is_aligned(text: str, span: Span, quote: str | None) -> bool:
    """Whether the span matches its quoted text or, without one, lies on word boundaries."""
    start, end, _ = span
    covered = text[start:end]
    if not 0 <= start < end:
        return False
    if quote is not None:
        return _normalise_quote(covered) == _normalise_quote(quote)
    cuts_a_word = any(edge and _INSIDE_A_WORD.match(text, edge - 1) for edge in (start, end))
    return covered == covered.strip() and not cuts_a_word


def _normalise_quote(quote: str) -> str:
    """Label Studio quotes a line break as a backslash and an n, or leaves it out."""
    return "".join(quote.replace("\\n", " ").split())


def _trimmed(text: str, span: Span, raw: RawSpan, origin: Origin) -> Span:
    covered, stated = text[span.start : span.end], f"The span {raw.start}-{raw.end}"
    if not (0 <= span.start < span.end and covered.strip()):
        cause = f"{stated} is empty or outside the text of {len(text)} characters."
        raise UserError(cause, _REMEDY, origin)
    if raw.quote is not None and not _is_aligned(text, span, raw.quote):
        raise UserError(f"{stated} is {quoted(covered)}, not {quoted(raw.quote)}.", _REMEDY, origin)
    start = span.start + len(covered) - len(covered.lstrip())
    return Span(start, start + len(covered.strip()), span.label)
