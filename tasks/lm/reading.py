"""Reading running text and lists, and splitting running text in order."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.data.decisions import Decision
from seqwright.shared.data.examples import Split
from seqwright.shared.data.files import first_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import PROSE, TABLE_SUFFIXES, each_file, refuse_other_kind
from seqwright.shared.data.passages import passages_of, text_lines
from seqwright.shared.data.records import Source
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.lm.config import LmData
from seqwright.tasks.lm.records import NEWLINE, Passage

CONTEXT = 250
MIN_CHARACTERS = 1000
_SEGMENTS = (("train", 0.45), ("dev", 0.48), ("train", 0.9), ("test", 1))
"""Consecutive segments of the text: each one's split, and the fraction at which it ends."""


def read_passages(source: Source, config: LmData, findings: Findings) -> Iterator[Passage]:
    if config.group_column:
        raise UserError(
            "Plain text has no groups.", "Leave out --group-column.", Origin(str(source))
        )
    files = list(each_file(source, config, findings, PROSE))
    for path in (file for file in files if isinstance(file, Path)):
        if not config.format:
            refuse_other_kind(path, PROSE)
        if suffix(path) in TABLE_SUFFIXES and config.layout == "auto" and not config.format:
            remedy = "Save its text as a .txt file, or give --layout to learn it as it stands."
            raise UserError("This is a table, and a language model reads plain text.", remedy, path)
    if not files:
        return
    is_list, evidence = config.layout == "list", "--layout"
    if config.layout == "auto":
        if isinstance(source, Path) and not source.is_dir():
            first_lines(source, config.encoding, 1)  # it must not be empty, nor a pipe
        largest = max(files, key=lambda file: file.stat().st_size if isinstance(file, Path) else 0)
        lines = (line for _, line in text_lines(largest, config, findings) if line.strip())
        is_list = _looks_like_list(list(itertools.islice(lines, 2000)))
        evidence = "by the length of its lines; see --layout"
    reading = "read as a list of items" if is_list else "read as running text"
    findings.decide(source, Decision("format", is_list, reading, evidence))

    for file in files:
        if is_list:
            items = ((origin, line.strip()) for origin, line in text_lines(file, config, findings))
            yield from (Passage(item, origin, is_item=True) for origin, item in items if item)
        else:
            yield from _passages(text_lines(file, config, findings))


def split_in_order(
    passages: Split[Passage], missing: Sequence[str], between_words: bool
) -> Iterator[tuple[str, Passage]]:
    """The last tenth is the test split, and 3% from the middle the development split.

    The training text thus runs right up to the test text, as it does in published figures.
    """
    total = sum(len(passage.text) for passage in passages)
    if total < MIN_CHARACTERS:
        raise UserError(
            f"The text is too short to split: it has {total:,} characters.",
            f"Give at least {MIN_CHARACTERS:,}; a fair model needs some 100,000.",
            Path(next(iter(passages)).origin.file),
        )
    segments = [(name if name in missing else "train", int(total * end)) for name, end in _SEGMENTS]
    position = 0
    for passage in passages:
        while position + len(passage.text) > segments[0][1]:
            name, end = segments.pop(0)
            cut = max(0, end - position)
            if between_words and (space := re.search(r"\s", passage.text[cut:])):
                cut += space.start()
            head, passage = _split_passage(passage, cut)
            position += cut
            if head.text:
                yield name, head
        position += len(passage.text)
        if passage.text:
            yield segments[0][0], passage


def _looks_like_list(lines: Sequence[str]) -> bool:
    """Nearly every line is a few words, and hardly any ends as a line of prose or verse would."""
    short = sum(len(line.strip()) <= 40 and len(line.split()) <= 5 for line in lines)
    punctuated = sum(line.rstrip()[-1] in ",.;:!?，。；！？" for line in lines)
    return short >= 0.9 * len(lines) and punctuated <= 0.3 * len(lines)


def _passages(lines: Iterable[tuple[Origin, str]]) -> Iterator[Passage]:
    context = ""
    for origin, text in passages_of(lines):
        yield Passage(text, origin, context)
        context = text[-CONTEXT:]


def _split_passage(passage: Passage, cut: int) -> tuple[Passage, Passage]:
    head, tail = passage.text[:cut], passage.text[cut:]
    origin = replace(passage.origin, line=passage.origin.line + head.count(NEWLINE))
    return replace(passage, text=head), Passage(tail, origin, (passage.context + head)[-CONTEXT:])
