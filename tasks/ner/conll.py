"""Cutting a CoNLL file into blocks of lines, and each line into columns."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from seqwright.shared.data.files import first_lines, read_lines
from seqwright.shared.errors import Origin
from seqwright.tasks.ner.tags import is_span_tag

CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


class TokenLine(NamedTuple):
    origin: Origin
    cells: Sequence[str]
    has_gap: bool = False
    """Whether an empty cell was dropped from it."""


class Multiword(NamedTuple):
    """CoNLL-U's line for a written token that stands for several words, such as French "du"."""

    first: Origin
    words: int
    form: str


@dataclass(frozen=True)
class TokenBlock:
    """The lines between two empty ones."""

    lines: Sequence[TokenLine]
    text: str | None = None
    multiwords: Sequence[Multiword] = ()


def conll_blocks(path: Path, encoding: str) -> Iterator[TokenBlock]:
    is_tsv = any("\t" in line.strip() for line in first_lines(path, encoding, 50))
    lines = read_lines(path, encoding)
    for is_blank, paragraph in itertools.groupby(lines, lambda item: not item[1].strip()):
        if is_blank:
            continue
        tokens: list[TokenLine] = []
        text = None
        for origin, line in paragraph:
            delimiter = "\t" if is_tsv and "\t" in line else " "
            parts = line.rstrip(" \t").replace("\t", delimiter).split(delimiter)
            cells = [part.strip(" ") for part in parts if part and not part.isspace()]
            if not tokens and _is_comment(line, cells, is_tsv):
                text = stated[1] if (stated := re.match(r"#\s*text\s*=\s*(.*)", line)) else text
            elif cells[0] != "-DOCSTART-" and not _is_empty_node(cells):
                tokens.append(TokenLine(origin, cells, len(cells) < len(parts)))
        if tokens:
            yield _with_multiwords(tokens, text)


def _is_comment(line: str, cells: Sequence[str], is_tsv: bool) -> bool:
    """Tweets have tokens that start with #, so a comment must also not look like a token."""
    if not line.startswith("#"):
        return False
    if re.match(r"#\s*[\w.]+(\s\w+)?\s*=", line) and not is_span_tag(cells[-1]):
        return True
    if is_tsv:
        return "\t" not in line
    return cells[0] == "#" and len(cells) != 2 and not is_span_tag(cells[-1])


def _is_empty_node(cells: Sequence[str]) -> bool:
    """Whether the line is a CoNLL-U empty node: an elided word, with an id such as 8.1."""
    return len(cells) == len(CONLLU_COLUMNS) and bool(re.fullmatch(r"\d+\.\d+", cells[0]))


def _with_multiwords(lines: Sequence[TokenLine], text: str | None) -> TokenBlock:
    """Build a block, separating multiword range lines (ids such as 3-4) from the words."""
    words: list[TokenLine] = []
    multiwords = []
    for index, line in enumerate(lines):
        first, _, last = line.cells[0].partition("-")
        if last.isdecimal() and first == str(len(words) + 1) and len(line.cells) > 2:
            parts = lines[index + 1 :][: int(last) - len(words)]
            if parts[1:] and (parts[0].cells[0], parts[-1].cells[0]) == (first, last):
                multiwords.append(Multiword(parts[0].origin, len(parts), line.cells[1]))
                continue
        words.append(line)
    return TokenBlock(words, text, multiwords)
