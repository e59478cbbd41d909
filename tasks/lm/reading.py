"""Reading running text and lists, and splitting running text in order."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.data.examples import Split
from seqwright.shared.data.files import first_lines, read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.passages import passages_of
from seqwright.shared.data.sources import data_files
from seqwright.shared.data.tables import TABLE_SUFFIXES
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.lm.config import LmData
from seqwright.tasks.lm.records import NEWLINE, Passage

CONTEXT = 250
SHORTEST_CORPUS = 1000
_STRETCHES = (("train", 0.45), ("dev", 0.48), ("train", 0.9), ("test", 1))
"""Each with the share of the text at which it ends."""


def read_passages(path: Path, config: LmData, findings: Findings) -> Iterator[Passage]:
    files = list(data_files(path)) if path.is_dir() else [path]
    if config.group_column:
        raise UserError("Plain text has no groups.", "Leave out --group-column.", path)
    if config.layout == "auto" and (tables := [f for f in files if suffix(f) in TABLE_SUFFIXES]):
        remedy = "Save its text as a .txt file, or give --layout to learn it as it stands."
        raise UserError(
            "This is a table, and a language model reads plain text.", remedy, tables[0]
        )
    if not files:
        return
    is_list = config.layout == "list"
    if config.layout == "auto":
        largest = max(files, key=lambda file: file.stat().st_size if file.exists() else 0)
        is_list = _looks_like_list(first_lines(largest, config.encoding, 2000))
    findings.note(f"{path}: read as {'a list of items' if is_list else 'running text'} (--layout).")

    for file in files:
        lines = read_lines(file, config.encoding)
        if is_list:
            items = ((origin, line.strip()) for origin, line in lines)
            yield from (Passage(item, origin, is_item=True) for origin, item in items if item)
        else:
            yield from _passages(lines)


def cut_in_order(
    passages: Split[Passage], missing: Sequence[str], between_words: bool
) -> Iterator[tuple[str, Passage]]:
    """The last tenth is the test split, and 3% from the middle the development split.

    The training text thus runs right up to the test text, as it does in published figures.
    """
    total = sum(len(passage.text) for passage in passages)
    if total < SHORTEST_CORPUS:
        raise UserError(
            f"The text is too short to split: it has {total:,} characters.",
            f"Give at least {SHORTEST_CORPUS:,}; a fair model needs some 100,000.",
            Path(next(iter(passages)).origin.file),
        )
    stretches = [
        (name if name in missing else "train", int(total * share)) for name, share in _STRETCHES
    ]
    position = 0
    for passage in passages:
        while position + len(passage.text) > stretches[0][1]:
            name, end = stretches.pop(0)
            cut = max(0, end - position)
            if between_words and (space := re.search(r"\s", passage.text[cut:])):
                cut += space.start()
            head, passage = _divide(passage, cut)
            position += cut
            if head.text:
                yield name, head
        position += len(passage.text)
        if passage.text:
            yield stretches[0][0], passage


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


def _divide(passage: Passage, cut: int) -> tuple[Passage, Passage]:
    head, tail = passage.text[:cut], passage.text[cut:]
    origin = replace(passage.origin, line=passage.origin.line + head.count(NEWLINE))
    return replace(passage, text=head), Passage(tail, origin, (passage.context + head)[-CONTEXT:])
