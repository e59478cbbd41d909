"""Reading tagged text: this file picks the format, and reads the ones with a token per line."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from seqwright.shared.data.files import first_lines, is_json, read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.sources import data_files
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.ner.config import NerData
from seqwright.tasks.ner.reading_json import read_json
from seqwright.tasks.ner.records import Tagged
from seqwright.tasks.ner.schemes import SchemeCheck
from seqwright.tasks.ner.tags import are_span_tags, is_span_tag, require_span_tag, token_spans

_CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_HEADER_TAGS = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags", "pos"}


@dataclass(frozen=True)
class Block:
    """The lines of one sentence, cut into columns."""

    rows: Sequence[tuple[Origin, Sequence[str]]]
    text: str | None


def read_tagged(path: Path, config: NerData, findings: Findings) -> Iterator[Tagged]:
    if path.is_dir():
        for entry in data_files(path):
            yield from read_tagged(entry, config, findings)
    elif is_json(path, config.encoding):
        yield from read_json(path, config, findings)
    elif suffix(path) in {".csv", ".xlsx"}:
        remedy = "Give CoNLL columns, CoNLL-U or JSON, as docs/ner.md shows."
        raise UserError("The tagger does not read spreadsheets.", remedy, path)
    elif config.group_column:
        raise UserError("CoNLL files have no groups.", "Leave out --group-column.", path)
    else:
        yield from _read_columns(path, config, findings)


def _read_columns(path: Path, config: NerData, findings: Findings) -> Iterator[Tagged]:
    columns = _column_values(path, config.encoding, findings)
    if not columns:
        return
    is_numbered = len(columns) > 2 and all(value.isdecimal() for value in columns[0])
    word = 1 if is_numbered else 0
    tag = _tag_column(columns, word, config.tag_column, path)
    plain = not are_span_tags(columns[tag])
    findings.note(f"{path}: {'plain' if plain else 'span'} tags from column {tag + 1}.")

    scheme = SchemeCheck()
    for block in _blocks(path, config.encoding):
        for rows in _sentences(block) if is_numbered else [block.rows]:
            words, tags = ([row[column] for _, row in rows] for column in (word, tag))
            with findings.catching():
                if not plain:
                    for origin, row in rows:
                        require_span_tag(row[tag], origin)
                    scheme.add(tags, [origin for origin, _ in rows])
                spans = token_spans(tags, plain)
                yield Tagged.of_tokens(words, spans, plain, rows[0][0], block.text)
    scheme.report(findings)


def _sentences(block: Block) -> list[Sequence[tuple[Origin, Sequence[str]]]]:
    """A first column that repeats its numbers counts sentences and not tokens."""
    runs = [list(rows) for _, rows in itertools.groupby(block.rows, lambda row: row[1][0])]
    return [block.rows] if len(runs) == len(block.rows) else [*runs]


def _column_values(path: Path, encoding: str, findings: Findings) -> list[Counter[str]]:
    """How often each value occurs in each column; nothing if the lines differ in their columns."""
    by_width: dict[int, list[Counter[str]]] = {}
    for block in _blocks(path, encoding):
        for _, row in block.rows:
            if len(row) not in by_width:
                by_width[len(row)] = [Counter() for _ in row]
            for values, value in zip(by_width[len(row)], row, strict=True):
                values[value] += 1
    usual = max(by_width, key=lambda width: by_width[width][0].total(), default=0)
    if usual > 1 and len(by_width) == 1:
        return by_width[usual]
    remedy = "Write a token and its tag on each line, and an empty line after each sentence."
    for origin, row in (row for block in _blocks(path, encoding) for row in block.rows):
        if len(row) < 2:
            findings.fail(UserError("The line has no tag.", remedy, origin))
        elif len(row) != usual > 1:
            cause = f"The line has {len(row)} columns, but most have {usual}."
            findings.fail(UserError(cause, remedy, origin))
    return []


def _tag_column(columns: Sequence[Counter[str]], word: int, asked: str | None, path: Path) -> int:
    is_conllu = word == 1 and len(columns) == len(_CONLLU_COLUMNS)
    candidates = range(word + 1, len(columns))
    if asked is not None:
        if is_conllu and asked.lower() in _CONLLU_COLUMNS:
            return _CONLLU_COLUMNS.index(asked.lower())
        if asked.isdecimal() and int(asked) - 1 in candidates:
            return int(asked) - 1
        remedy = f"Give --tag-column a number from {word + 2} to {len(columns)}."
        raise UserError(f"There is no tag column {asked!r}.", remedy, path)
    if spelling_spans := [column for column in candidates if are_span_tags(columns[column])]:
        return spelling_spans[-1]
    column = _CONLLU_COLUMNS.index("upos") if is_conllu else candidates[-1]
    if len(columns[column]) > max(20, columns[column].total() / 3):
        cause = f"Column {column + 1} has {len(columns[column]):,} values: too many for tags."
        raise UserError(
            cause, "Write a token and its tag on each line, or give --tag-column.", path
        )
    return column


def _blocks(path: Path, encoding: str) -> Iterator[Block]:
    tabbed = any("\t" in line.strip() for line in first_lines(path, encoding, 50))
    lines = read_lines(path, encoding)
    for is_blank, paragraph in itertools.groupby(lines, lambda item: not item[1].strip()):
        if is_blank:
            continue
        rows: list[tuple[Origin, Sequence[str]]] = []
        text = None
        for origin, line in paragraph:
            row = re.split(
                r" *\t[ \t]*" if tabbed and "\t" in line else "[ \t]+", line.strip(" \t")
            )
            if not rows and _is_comment(line, row, tabbed):
                text = stated[1] if (stated := re.match(r"#\s*text\s*=\s*(.*)", line)) else text
            elif not _is_no_token(row, origin):
                rows.append((origin, row))
        if rows:
            yield Block(rows, text)


def _is_comment(line: str, row: Sequence[str], tabbed: bool) -> bool:
    """Tweets have tokens that start with #, so a comment must also not look like a token."""
    if not line.startswith("#"):
        return False
    if re.match(r"#\s*[\w.]+(\s\w+)?\s*=", line) and not is_span_tag(row[-1]):
        return True
    if tabbed:
        return "\t" not in line
    return row[0] == "#" and len(row) != 2 and not is_span_tag(row[-1])


def _is_no_token(row: Sequence[str], origin: Origin) -> bool:
    """A document marker, a header, or CoNLL-U's lines for contractions (1-2) and gaps (8.1)."""
    if len(row) == len(_CONLLU_COLUMNS) and re.fullmatch(r"\d+[-.]\d+", row[0]):
        return True
    return row[0] == "-DOCSTART-" or (origin.line == 1 and row[-1].lower() in _HEADER_TAGS)
