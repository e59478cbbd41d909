"""Reading one token per line: detecting the word and tag columns and sentence boundaries."""

import itertools
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from seqwright.shared.data.decisions import Decision
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.headers import normalise_name
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.ner.config import NerData
from seqwright.tasks.ner.conll import CONLLU_COLUMNS, TokenBlock, TokenLine
from seqwright.tasks.ner.records import TaggedExample
from seqwright.tasks.ner.schemes import TagReader
from seqwright.tasks.ner.tags import Span, are_span_tags

WORD_NAMES = ("word", "words", "token", "tokens", "form")
TAG_NAMES = (
    *("tag", "tags", "label", "labels", "ner", "ner tag", "ner tags", "entity"),
    *("pos", "upos"),
)
MAX_UNMARKED_TOKENS = 50
"""A file that marks no sentences and has no full stops is cut after about this many tokens."""

Blocks = Callable[[], Iterable[TokenBlock]]

_REMEDY = "Write a token and its tag on each line, and an empty line after each sentence."


@dataclass
class ColumnStats:
    values: Counter[str] = field(default_factory=Counter)
    runs: int = 0
    """How often the value changes from one line to the next."""
    last: str = ""

    def add(self, value: str) -> None:
        value = value or self.last  # a spreadsheet may name a sentence in its first row alone
        self.values[value] += 1
        self.runs += value != self.last
        self.last = value

    @property
    def is_numbers(self) -> bool:
        return all(value.isdecimal() for value in self.values)

    @property
    def is_sentence_id(self) -> bool:
        """Whether the value repeats over consecutive lines, as a sentence id does."""
        return self.values.total() > 1.5 * self.runs

    @property
    def is_id(self) -> bool:
        shapes = {re.sub(r"\d+", "0", value) for value in self.values}
        return self.is_sentence_id or (len(shapes) == 1 and "0" in shapes.pop())


def read_columns(
    blocks: Blocks, header: Sequence[str], place: str, config: NerData, findings: Findings
) -> Iterator[TaggedExample]:
    if not (columns := _column_stats(blocks, findings)):
        return
    is_conllu = len(columns) == len(CONLLU_COLUMNS) and columns[0].is_numbers and not header
    names = list(map(normalise_name, header or (CONLLU_COLUMNS if is_conllu else [])))
    word, tag = _choose_columns(columns, names, config, Origin(place))
    group = _find_column("--group-column", config.group_column, names, len(columns), Origin(place))
    reader = TagReader(columns[tag].values, config.tag_names, Origin(place))
    reading = f"words from column {word + 1}, {reader.kind} tags from column {tag + 1}"
    findings.decide(place, Decision("columns", (word, tag), reading))
    ids = [c for c in range(word) if c != tag and columns[c].is_id]
    if unused := [c for c in range(len(columns)) if c not in (*ids, word, tag, group)]:
        shown = ", ".join(names[c] if names[c:] else str(c + 1) for c in unused)
        findings.note(f"{place}: columns not used: {shown}.")

    def sentences() -> Iterator[TokenBlock]:
        for block in blocks():
            lines = [line for line in block.lines if len(line.cells) == len(columns)]
            for line in lines:
                if not line.cells[word]:
                    findings.warn("left out: a blank token", line.origin)
            lines = [line for line in lines if line.cells[word]]
            for part in _split_at_ids(lines, ids, columns):
                yield TokenBlock(part, block.text, block.multiwords)

    marks_sentences = len(list(itertools.islice(sentences(), 2))) > 1
    for block in sentences():
        with findings.catching():
            lines = block.lines
            words, tags = ([line.cells[column] for line in lines] for column in (word, tag))
            spans = reader.spans(tags, [line.origin for line in lines])
            words, spans, origins = _merge_multiwords(block, words, spans, reader.plain)
            ends = [len(words)] if marks_sentences or block.text else _sentence_ends(words, spans)
            if ends[1:]:
                findings.note(f"{place}: no empty line marks its sentences, so full stops do.")
            key = None if group is None else lines[0].cells[group] or None
            for start, end in itertools.pairwise([0, *ends]):
                within = spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]
                own = [Span(a - start, b - start, label) for a, b, label in within]
                yield TaggedExample.of_tokens(
                    words[start:end], own, reader.plain, origins[start], block.text, key
                )
    reader.report(findings)


def _column_stats(blocks: Blocks, findings: Findings) -> list[ColumnStats]:
    """Statistics of each column, or [] if the lines differ in their number of columns."""
    by_width: dict[int, list[ColumnStats]] = {}
    for line in _lines(blocks):
        if len(line.cells) not in by_width:
            by_width[len(line.cells)] = [ColumnStats() for _ in line.cells]
        for column, value in zip(by_width[len(line.cells)], line.cells, strict=True):
            column.add(value)
    usual = max(by_width, key=lambda width: (by_width[width][0].values.total(), width), default=0)
    is_valid = True
    for line in _lines(blocks) if usual < 2 or len(by_width) > 1 else ():
        width = len(line.cells)
        is_tag = line.cells[-1] in by_width[usual][-1].values
        if width == usual - 1 and line.has_gap and is_tag:
            findings.warn("left out: a blank token", line.origin)
        elif width < 2 or width != usual > 1:
            cause = f"The line has {width} columns, but most have {usual}."
            cause = "The line has no tag." if width < 2 else cause
            findings.fail(UserError(cause, _REMEDY, line.origin))
            is_valid = False
    return by_width[usual] if usual and is_valid else []


def _lines(blocks: Blocks) -> Iterator[TokenLine]:
    return (line for block in blocks() for line in block.lines)


def _choose_columns(
    columns: Sequence[ColumnStats], names: Sequence[str], config: NerData, where: Origin
) -> tuple[int, int]:
    """The indices of the word and the tag column, from options, header names or content.

    By content, words are the first column with neither ids nor span tags. Tags are the last column
    of span tags, or else the last column.
    """
    word = _find_column("--word-column", config.word_column, names, len(columns), where)
    tag = _find_column("--tag-column", config.tag_column, names, len(columns), where)
    span_columns = [c for c, column in enumerate(columns) if are_span_tags(column.values)]
    if word is None:
        free = [c for c in range(len(columns)) if c != tag and c not in span_columns]
        unlike_ids = [c for c in free if not columns[c].is_id and c < len(columns) - 1]
        named = [c for c, name in enumerate(names) if name in WORD_NAMES]
        word = [*named, *unlike_ids, *free, 0][0]
    if tag is None:
        named = [names.index(name) for name in TAG_NAMES if name in names]
        of_spans = [c for c in reversed(span_columns) if c != word]
        tag = [*(c for c in named if c in of_spans), *of_spans, *named, len(columns) - 1][0]
        values = columns[tag].values
        if tag not in of_spans and len(values) > max(20, values.total() / 3):
            cause = f"Column {tag + 1} has {len(values):,} values: too many for tags."
            remedy = "Write a token and its tag on each line, or give --tag-column."
            raise UserError(cause, remedy, where)
    if word == tag:
        cause = f"Column {tag + 1} cannot hold both the words and the tags."
        raise UserError(cause, "Choose with --word-column and --tag-column.", where)
    return word, tag


def _find_column(
    option: str, asked: str | None, names: Sequence[str], width: int, where: Origin
) -> int | None:
    if asked is None:
        return None
    if normalise_name(asked) in names:
        return names.index(normalise_name(asked))
    if asked.isdecimal() and 1 <= int(asked) <= width:
        return int(asked) - 1
    choices = "".join(f", {name}" for name in names)
    remedy = f"Give {option} a number from 1 to {width}{choices}."
    raise UserError(f"There is no column {asked!r}.", remedy, where)


def _split_at_ids(
    lines: Sequence[TokenLine], ids: Sequence[int], columns: Sequence[ColumnStats]
) -> Iterator[Sequence[TokenLine]]:
    """Split lines into sentences where the sentence id changes or the token index restarts."""
    named = [c for c in ids if columns[c].is_sentence_id]
    counted = [c for c in ids if c not in named and columns[c].is_numbers]
    start = 0
    for index, (before, line) in enumerate(itertools.pairwise(lines), start=1):
        first, cells = lines[start].cells, line.cells
        if any(cells[c] not in ("", first[c]) for c in named) or any(
            int(cells[c] or 0) < int(before.cells[c] or 0) for c in counted
        ):
            yield lines[start:index]
            start = index
    if lines:
        yield lines[start:]


def _merge_multiwords(
    block: TokenBlock, words: list[str], spans: list[Span], plain: bool
) -> tuple[list[str], list[Span], list[Origin]]:
    """Replace the words of a CoNLL-U multiword token by its surface form: "de le" by "du".

    Their plain tags are joined by +. Words that concatenate to the surface form stay separate.
    """
    origins = [line.origin for line in block.lines]
    written, place = list(words), list(range(len(words)))
    for first, count, form in block.multiwords:
        start = origins.index(first) if first in origins else len(words)
        if (parts := words[start : start + count]) and "".join(parts) != form:
            written[start], place[start : start + len(parts)] = form, [start] * len(parts)
    kept = sorted({*place})
    if len(kept) == len(words):
        return words, spans, origins
    merged: list[Span] = []
    for start, end, label in spans:
        span = Span(kept.index(place[start]), kept.index(place[end - 1]) + 1, label)
        if merged and span.start < merged[-1].end:
            label = f"{merged[-1].label}+{label}" if plain else merged[-1].label
            span = Span(merged.pop().start, span.end, label)
        merged.append(span)
    return [written[i] for i in kept], merged, [origins[i] for i in kept]


def _sentence_ends(words: Sequence[str], spans: Sequence[Span]) -> list[int]:
    """Sentence boundaries in an unsegmented token sequence, never inside a span."""
    inside = {position for start, end, _ in spans for position in range(start + 1, end)}
    ends = [0]
    for position, (word, following) in enumerate(itertools.pairwise(words), start=1):
        is_stop = re.fullmatch("[.!?…。！？।]+", word) and not re.match(r"[.!?…)”’»」]", following)
        is_long = position - ends[-1] >= MAX_UNMARKED_TOKENS
        if (is_stop or is_long) and position not in inside:
            ends.append(position)
    return [*ends[1:], len(words)]
