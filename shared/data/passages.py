"""Cutting running text into examples."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from seqwright.shared.config.sections import TABLE_FORMATS, DataConfig
from seqwright.shared.data.files import read_lines
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.opening import TableHints, open_tables
from seqwright.shared.data.pairs import TEXT_NAMES
from seqwright.shared.data.records import Source
from seqwright.shared.errors import Origin

PASSAGE_LENGTH = 1000
"""Approximate number of characters per example."""

_PIECES = re.compile(rf"(?s).{{1,{PASSAGE_LENGTH}}}(?:\s|\Z)|.{{{PASSAGE_LENGTH}}}").findall


def text_lines(
    source: Source, config: DataConfig, findings: Findings
) -> Iterator[tuple[Origin, str]]:
    """The lines of a text file; or the texts of records, or of a table if `--format` names one."""
    if isinstance(source, Path) and config.format not in TABLE_FORMATS:
        yield from read_lines(source, config.encoding)
        return
    for table in open_tables(source, config, findings, TableHints(TEXT_NAMES)):
        named = table.find("a table that has one column of text", None, TEXT_NAMES)
        columns = table.free_columns() if named is None else [named]
        if len(columns) != 1:
            raise table.column_error("a column named text", "It is not clear which holds the text.")
        table.use({"text": columns}, "the only one" if named is None else "by name")
        table.report_unused(*columns)
        yield from ((row.origin, row[columns[0]]) for row in table.examples())


def passages_of(lines: Iterable[tuple[Origin, str]]) -> Iterator[tuple[Origin, str]]:
    """Chunk lines into NFC passages, losslessly, breaking at line ends or else between words."""
    text, start = "", Origin("")
    for origin, line in lines:
        for piece in _PIECES(unicodedata.normalize("NFC", line) + "\n"):
            start = start if text else origin
            text += piece
            if len(text) >= PASSAGE_LENGTH:
                yield start, text
                text = ""
    if text:
        yield start, text
