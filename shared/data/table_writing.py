"""Writing a table back with more columns, in such a way that text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqwright.shared.data.files import suffix
from seqwright.shared.data.rows import cell_text, opened_workbook
from seqwright.shared.data.tables import WORKBOOK_SUFFIXES, Table
from seqwright.shared.errors import UserError

WRITABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
_CELL_LIMIT = 32_767  # characters; openpyxl would cut a longer text without a word
_ROW_LIMIT = 1_048_576
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*([eE][-+]?\d+)?%?\s*")


@dataclass(frozen=True)
class Extended:
    """A row of the input, and the cells to add to it."""

    cells: Sequence[str]
    added: Sequence[str | float | None]
    line: int = 0
    """Its row in the input's sheet; 0 if it has none."""


def write_table(path: Path, rows: Iterable[Extended], source: Table | None) -> None:
    """Write `rows` in the format of the file's suffix, like the table they came from."""
    width = source.width if source else 1
    if suffix(path) != ".xlsx":
        delimiter = ";" if source and source.delimiter == ";" else ","
        _write_text(path, rows, width, "\t" if suffix(path) == ".tsv" else delimiter)
    elif source and suffix(source.path) in WORKBOOK_SUFFIXES:
        _extend_workbook(path, rows, source.path)
    else:
        _write_workbook(path, rows, width)


def _laid_out(row: Extended, width: int) -> list[str | float | None]:
    """The added cells go in their own columns, even if the row is too short or too long."""
    return [*row.cells[:width], *[""] * (width - len(row.cells)), *row.added, *row.cells[width:]]


def _write_text(path: Path, rows: Iterable[Extended], width: int, delimiter: str) -> None:
    # Without the byte order mark, Excel takes a CSV file to be in the local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        for row in rows:
            texts = map(cell_text, _laid_out(row, width))
            writer.writerow(f"'{text}" if _is_formula(text) else text for text in texts)


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def _write_workbook(path: Path, rows: Iterable[Extended], width: int) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)  # keeps no row in memory
    sheet = workbook.create_sheet()
    for line, row in enumerate(rows, start=1):
        if line > _ROW_LIMIT:
            cause = f"A sheet holds at most {_ROW_LIMIT:,} rows."
            raise UserError(cause, "Write to a .csv or .jsonl file.")
        sheet.append([_filled(WriteOnlyCell(sheet), v, line) for v in _laid_out(row, width)])
    workbook.save(path)


def _extend_workbook(path: Path, rows: Iterable[Extended], source: Path) -> None:
    """Add to a copy of the workbook, which keeps its dates, formulas, formats and other sheets."""
    with opened_workbook(source, rich_text=True) as workbook:
        sheet = workbook.active
        filled = (cell.column for line in sheet for cell in line if cell.value is not None)
        first_free = max([*filled, *(area.max_col for area in sheet.merged_cells)]) + 1
        for row in rows:
            for column, value in enumerate(row.added if row.line else [], start=first_free):
                _filled(sheet.cell(row.line, column), value, row.line)
        workbook.save(path)


def _filled(cell: Any, value: str | float | None, line: int) -> Any:
    if not isinstance(value, str):
        cell.value = value
    elif len(value) > _CELL_LIMIT:
        cause = f"Row {line} has a text longer than the {_CELL_LIMIT:,} characters of a cell."
        raise UserError(cause, "Write to a .csv or .jsonl file.")
    elif value:
        # XML cannot hold control characters, so xlsx spells them _x001B_.
        cell.value = re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", lambda m: f"_x{ord(m[0]):04X}_", value)
        cell.data_type = "s"
    return cell
