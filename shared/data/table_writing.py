"""Writing a table back with prediction columns, escaped against formula injection."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from seqwright.shared.console import warn
from seqwright.shared.data.files import NOT_TEXT, suffix
from seqwright.shared.data.records import unique_names
from seqwright.shared.data.rows import Row, cell_text
from seqwright.shared.data.tables import Table
from seqwright.shared.data.workbook_writing import Cell, extend_workbook, write_workbook
from seqwright.shared.errors import UserError

WRITABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm"}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*([eE][-+]?\d+)?%?\s*")


class OutputRow(NamedTuple):
    """A row of the input, and the cells to add to it."""

    row: Row
    added: Sequence[Cell]
    table: Table | None = None


def write_table(
    path: Path,
    tables: Sequence[Table],
    input_name: str,
    names: Sequence[str],
    rows: Iterable[OutputRow],
) -> None:
    """Write `rows` in the format of the file's suffix, like the `tables` that they came from.

    Args:
        input_name: the heading of the inputs, if they came from no table.
        names: the names of the added columns, before they get a prefix.
    """
    prefix = "predicted_"
    while any(prefix + name in table.names for table in tables for name in names):
        prefix += "new_"  # the file was scored before
    headings = [prefix + name for name in names]

    workbook = tables[0].workbook if tables else None
    if workbook and suffix(path) == suffix(workbook.path):
        added: dict[str, dict[int, Sequence[Cell]]] = {
            t.sheet: {t.header.origin.line: headings} if t.header else {} for t in tables
        }
        for row, cells, table in rows:
            assert table
            added[table.sheet][row.origin.line] = cells
        extend_workbook(workbook, added, path)
        return
    if suffix(path) == ".xlsm":
        raise UserError("Only a copy of an .xlsm workbook can be one.", "Write to an .xlsx file.")
    if workbook:
        warn(f"Only the cells' values are written. A {suffix(workbook.path)} would keep the rest.")
        for name in dict.fromkeys(name for table in tables for name in table.uncalculated):
            warn(f"The formulas of column {name!r} have no saved values, so it is left empty.")
    delimiter = ";" if tables and tables[0].delimiter == ";" else ","
    write_rows(path, _output_rows(tables, input_name, headings, rows), delimiter)


def write_rows(path: Path, rows: Iterable[Sequence[Cell]], delimiter: str = ",") -> None:
    """A new table, in the format of the file's suffix."""
    if suffix(path) == ".xlsx":
        write_workbook(rows, path)
    else:
        _write_text(rows, path, "\t" if suffix(path) == ".tsv" else delimiter)


def _output_rows(
    tables: Sequence[Table], input_name: str, headings: Sequence[str], rows: Iterable[OutputRow]
) -> Iterator[Sequence[Cell]]:
    """Yield the header and rows, with the added cells aligned even if a row is ragged.

    Several sheets are merged into one table by column name, with an extra column for the sheet.
    """
    keys = {table.sheet: unique_names(table.names) for table in tables}
    columns = list(dict.fromkeys(key for own in keys.values() for key in own)) or [input_name]
    if tables[1:]:
        yield [*columns, unique_names([*columns, "sheet"])[-1], *headings]
    elif not tables:
        yield [input_name, *headings]
    elif header := tables[0].header:
        yield from (row.cells for row in tables[0].above)
        yield [*(header[column] for column in range(len(columns))), *headings]
    for row, added, table in rows:
        own = keys[table.sheet] if table else columns
        cells = dict(zip(own, row.cells, strict=False))
        sheet = [table.sheet] if table and tables[1:] else []
        yield [*(cells.get(key, "") for key in columns), *sheet, *added, *row.cells[len(own) :]]


def _write_text(lines: Iterable[Sequence[Cell]], path: Path, delimiter: str) -> None:
    # Without the byte order mark, Excel takes a CSV file to be in the local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        for line in lines:
            texts = (NOT_TEXT.sub("\ufffd", cell_text(cell)) for cell in line)
            writer.writerow(f"'{text}" if _is_formula(text) else text for text in texts)


def unescaped(cell: str) -> str:
    """A cell of a table that was written here, without the mark that kept it from being run."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)
