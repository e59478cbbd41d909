"""From timed words to the cues of subtitles, by the usual rules of broadcasters."""

import itertools
import math
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from seqwright.tasks.speech.records import Word
from seqwright.tasks.speech.spelling import joined

LINE_CHARACTERS, MAX_SECONDS, CHARACTERS_PER_SECOND = 42, 7.0, 20
PAUSE = 1.0
"""No cue spans a longer gap between two words."""
MIN_SECONDS, LINGER, MAX_LINGER, MAX_LEAD = 1.0, 0.3, 1.0, 0.5
"""A cue stays a little after its last word. To be read, it may stay longer and come earlier."""

_SENTENCE_END = regex.compile(r"(?<!^\p{Lu}|^Mrs?|^Ms|^Dr|^St)[.!?…。！？؟।]\p{P}*$")
_CLAUSE_END = regex.compile(r"[,;:—–、，；：،]\p{P}*$")


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]
    channel: int | None


def cues(words: Sequence[Word]) -> list[Cue]:
    """Those of two channels may overlap."""
    channels = dict.fromkeys(word.channel for word in words)
    each = (_timed(list(_grouped([w for w in words if w.channel == c]))) for c in channels)
    return sorted(itertools.chain(*each), key=lambda cue: cue.start)


def _grouped(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """The cheapest way to cut all words into cues, by dynamic programming."""
    costs, firsts = [0.0], [0]
    for after in range(1, len(words) + 1):
        options, inner = [], 0.0
        for first in reversed(range(after)):
            group = words[first:after]
            lines, awkwardness = _lines(group)
            if group[1:]:
                too_long = group[-1].end - group[0].start > MAX_SECONDS
                if too_long or group[1].start - group[0].end > PAUSE or not lines:
                    break
                inner += 1.5 * bool(_SENTENCE_END.search(group[0].word))
            room = (words[after].start if words[after : after + 1] else math.inf) - group[0].start
            needed = max(MIN_SECONDS, len(_text(group)) / CHARACTERS_PER_SECOND)
            hurry = 6 * max(0.0, needed - room)
            options.append((costs[first] + 1 + inner + hurry + awkwardness / 3, first))
        cost, first = min(options)
        costs.append(
            cost + (_break_cost(*words[after - 1 : after + 1]) if after < len(words) else 0)
        )
        firsts.append(first)
    ends = [len(words)]
    while ends[-1]:
        ends.append(firsts[ends[-1]])
    return (words[first:after] for first, after in itertools.pairwise(reversed(ends)))


def _break_cost(before: Word, after: Word) -> float:
    """Short words such as articles and prepositions lean on what follows."""
    if _SENTENCE_END.search(before.word):
        return 0.0
    cost = 6.0 + 2 * (len(before.word) <= 3)
    if _CLAUSE_END.search(before.word):
        cost = 1.0 if before.word.endswith(",") and not after.word[0].isupper() else 0.4
    return cost * (1 - 0.9 * min(max(after.start - before.end, 0) / 0.5, 1))


def _lines(group: Sequence[Word]) -> tuple[list[str], float]:
    """One line or two, or none if the words do not fit; and the cost of the break between them."""
    if (width := _width(text := _text(group))) <= LINE_CHARACTERS:
        return [text], 0.0
    if not group[1:]:
        return textwrap.wrap(text, LINE_CHARACTERS), 0.0
    options, done = [], 0
    for cut in range(1, len(group) if width <= 2 * LINE_CHARACTERS + 1 else 0):
        done = text.index(group[cut - 1].word, done) + len(group[cut - 1].word)
        lines = [text[:done], text[done:].lstrip()]
        if max(widths := list(map(_width, lines))) <= LINE_CHARACTERS:
            balance = abs(widths[0] - widths[1]) / 8
            options.append((lines, _break_cost(group[cut - 1], group[cut]) + balance))
    return min(options, key=lambda option: option[1], default=([], 0.0))


def _timed(groups: Sequence[Sequence[Word]]) -> Iterator[Cue]:
    free = 0.0
    for group, following in itertools.zip_longest(groups, groups[1:]):
        start, spoken = max(group[0].start, free), group[-1].end
        needed = max(MIN_SECONDS, len(_text(group)) / CHARACTERS_PER_SECOND + 0.002)
        end = min(max(spoken + LINGER, start + needed), spoken + MAX_LINGER)
        end = min(end, start + MAX_SECONDS, following[0].start if following else math.inf)
        start = max(min(start, end - needed), start - MAX_LEAD, free)
        free = max(end, start + 0.01)
        yield Cue(round(start, 3), round(free, 3), _lines(group)[0], group[0].channel)


def _text(group: Sequence[Word]) -> str:
    return joined(word.word for word in group)


def _width(text: str) -> int:
    """A Chinese character takes the room of two letters."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)
