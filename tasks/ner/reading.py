"""Reading tagged text: choosing among its formats."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from seqwright.shared.data.annotations import flattened
from seqwright.shared.data.decisions import Decision
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import RECORD_FORMATS, each_file, format_of, known_format
from seqwright.shared.data.headers import normalise_name
from seqwright.shared.data.opening import TableHints, open_tables
from seqwright.shared.data.records import Record, Source, read_records
from seqwright.shared.data.tables import Table
from seqwright.tasks.ner.config import NerData
from seqwright.tasks.ner.conll import TokenBlock, TokenLine, conll_blocks
from seqwright.tasks.ner.reading_columns import TAG_NAMES, WORD_NAMES, read_columns
from seqwright.tasks.ner.reading_records import SPAN_FIELDS, read_tagged_records
from seqwright.tasks.ner.records import TaggedExample


def read_tagged(source: Source, config: NerData, findings: Findings) -> Iterator[TaggedExample]:
    for file in each_file(source, config, findings):
        format = known_format(file, config)
        name = format.value if format else "conll"
        if format and name in RECORD_FORMATS and not _is_token_per_record(file, name, config):
            findings.decide(file, format)
            records = partial(_flat_records, file, name, config)
            yield from read_tagged_records(records, str(file), config, findings)
        elif name in ("conll", "tsv") and not config.delimiter and isinstance(file, Path):
            yield from _read_conll(file, config, findings)
        else:
            asked = [config.word_column, config.tag_column, config.text_column]
            expected = TableHints([*WORD_NAMES, *TAG_NAMES, *SPAN_FIELDS, "text"], asked)
            for table in open_tables(file, config, findings, expected):
                yield from _read_table(table, config, findings)


def _flat_records(source: Source, format: str, config: NerData) -> Iterator[Record]:
    return flattened(read_records(source, format, config.encoding))


def _is_token_per_record(source: Source, format: str, config: NerData) -> bool:
    names = [normalise_name(config.word_column)] if config.word_column else WORD_NAMES
    return any(
        normalise_name(key) in names and isinstance(value, str)
        for record in itertools.islice(read_records(source, format, config.encoding), 1)
        for key, value in record.fields.items()
    )


def _read_conll(path: Path, config: NerData, findings: Findings) -> Iterator[TaggedExample]:
    first = next((block.lines[0] for block in conll_blocks(path, config.encoding)), None)
    names = {normalise_name(cell) for cell in first.cells} if first else set()
    is_header = bool(names & {*TAG_NAMES}) and bool(
        names & {*WORD_NAMES} or (first and normalise_name(first.cells[-1]) in TAG_NAMES)
    )
    header = first if config.header == "yes" or (is_header and not config.header) else None
    findings.decide(path, format_of("conll", "", "CoNLL columns"))
    if header:
        evidence = "--header" if config.header else "it names the tags"
        findings.decide(
            path, Decision("header", 0, f"header on line {header.origin.line}", evidence)
        )

    def blocks() -> Iterator[TokenBlock]:
        for block in conll_blocks(path, config.encoding):
            yield replace(block, lines=[x for x in block.lines if x != header]) if header else block

    return read_columns(blocks, header.cells if header else (), str(path), config, findings)


def _read_table(table: Table, config: NerData, findings: Findings) -> Iterator[TaggedExample]:
    """Read a table with a token per row or, if its cells hold JSON lists, an example per row."""
    if not table.sample:
        return
    table.use({}, "")
    with_lists = [row for row in table.sample if any(_parse_cell(c) != c for c in row.cells)]
    if len(with_lists) > len(table.sample) / 20 and not table.top[-1].record:

        def records() -> Iterator[Record]:
            for row in table.examples():
                fields = {
                    normalise_name(k).replace(" ", "_"): v for k, v in table.fields(row).items()
                }
                yield Record(row.origin, {k: _parse_cell(v) for k, v in fields.items() if v})

        yield from read_tagged_records(records, table.place, config, findings)
        return

    def blocks() -> Iterator[TokenBlock]:
        lines: list[TokenLine] = []
        for row in table.examples():
            if lines and row.origin.line > lines[-1].origin.line + 1:  # after an empty row
                yield TokenBlock(lines)
                lines = []
            lines.append(TokenLine(row.origin, [row[c].strip() for c in range(table.width)]))
        yield TokenBlock(lines)

    yield from read_columns(
        blocks, table.names if table.header else (), table.place, config, findings
    )


def _parse_cell(cell: str) -> object:
    """Parse a cell that holds a JSON list. A footnote mark such as [1] stays a token."""
    try:
        return json.loads(cell) if re.match(r'\[(["\[{\]]|\d+,)', cell) else cell
    except (ValueError, RecursionError):
        return cell
