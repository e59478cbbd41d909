"""Checking a translation against its source, for the faults that its score does not show."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from seqwright.shared.errors import quoted
from seqwright.shared.text.patterns import UNSPACED, from_re2
from seqwright.shared.text.sentence_rules import BREAK, BREAK_RULES
from seqwright.tasks.translation.literals import (
    BRACES,
    PRINTF,
    TAG,
    apply_rules,
    find_literals,
    unmarked,
    without_literals,
)

_CODE = regex.compile(f"{PRINTF}|{BRACES}|{TAG}")
_NUMBER = regex.compile(r"\d+")
_GROUPING = regex.compile(r"(?<=\d)[,.' \xa0\u202f](?=\d{3}(?!\d))")
_TWELVE_HOURS = regex.compile(r"(?i)\b\d\d?(?=(?:[:.]\d\d)? ?[ap]\.?m\b)")
_REPEAT = regex.compile(
    r"(?i)\b(\w+(?:\W+\w+)?)(?:\W+\1\b){2}|\b(\w+(?:\W+\w+){2,7})\W+\2\b|(\w{2,12}?)\3{3}"
)
"""One or two words three times running, a longer phrase twice, or a syllable four times."""
_SENTENCE_END = regex.compile(r"[.!?…؟।]\W*(?:\s|$)|[。！？]|\w\W*$")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_BREAK_RULES = [(from_re2(pattern), replacement) for pattern, replacement in BREAK_RULES]


def changed_literals(source: str, translation: str) -> list[str]:
    source = unicodedata.normalize("NFC", source)
    counts = Counter(find_literals(source))
    lost = [each for each, count in counts.items() if translation.count(each) < count]
    added = Counter(_CODE.findall(translation)) - Counter(_CODE.findall(unmarked(source)))
    return [f"it lost {quoted(each)}" for each in lost] + [f"it added {quoted(x)}" for x in added]


def doubts(source: str, translation: str, usual_ratio: float) -> Iterator[str]:
    """Phrases. `usual_ratio` is that of a translation's length to its source's."""
    yield from changed_literals(source, translation)
    written = _numbers(translation)
    source, translation = without_literals(source), without_literals(translation)
    for number in _numbers(_TWELVE_HOURS.sub(" ", source)) - written:
        yield f"it lost the number {number}"
    sentences = apply_rules(source, _BREAK_RULES).strip(BREAK).count(BREAK) + 1
    if sentences > max(1, len(_SENTENCE_END.findall(translation))):
        yield "it has fewer sentences than its source"
    if _REPEAT.search(translation) and not _REPEAT.search(source):
        yield "it repeats itself"
    if _is_far_off(len(source) * usual_ratio, len(translation)) and _is_far_off(
        _width(source), _width(translation)
    ):
        is_short = _width(translation) < _width(source)
        yield f"it is far {'shorter' if is_short else 'longer'} than its source"
    words, others = (regex.findall(r"\p{L}+", text) for text in (source, translation))
    if words[3:] and words == others:
        yield "it is the source, untranslated"
    elif _common_phrases(words) & _common_phrases(others):
        yield "a part of it is untranslated"


def _common_phrases(words: Sequence[str]) -> set[tuple[str, ...]]:
    """Four words running that are no name or title."""
    phrases = (tuple(words[start : start + 4]) for start in range(len(words) - 3))
    return {phrase for phrase in phrases if sum(word.islower() for word in phrase) > 2}


def _numbers(text: str) -> Counter[str]:
    """In any script's digits, and however thousands and decimals are marked."""
    numbers = _NUMBER.findall(_GROUPING.sub("", text))
    return Counter("".join(str(int(d)) for d in number).lstrip("0") or "0" for number in numbers)


def _width(text: str) -> int:
    """A Chinese character says about as much as three letters."""
    return len(text) + 2 * len(_UNSPACED.findall(text))


def _is_far_off(expected: float, found: float) -> bool:
    return found < 0.55 * expected - 3 or found > 2 * expected + 15 or found == 0 < expected
