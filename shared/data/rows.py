"""The rows of a CSV, TSV, xlsx or JSON file, with every cell as text."""

import csv
import datetime
import json
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqwright.shared.data.files import MAX_LINE, read_lines, read_records, suffix
from seqwright.shared.data.unpacking import require_modest
from seqwright.shared.errors import Origin, UserError

csv.field_size_limit(MAX_LINE)


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    origin: Origin

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def width(self) -> int:
        """The number of cells up to the last that holds something."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell.strip()), default=0)


def find_dialect(path: Path, encoding: str, lines: Sequence[str]) -> tuple[str, int]:
    """The delimiter that gives `lines` the most rows of one width, and whether quotes count."""
    if stated := re.fullmatch(r"sep=(.)", lines[0]):  # Excel's own hint
        return stated[1], csv.QUOTE_MINIMAL
    evenness = {delimiter: _evenness(lines, delimiter) for delimiter in "\t;,|"}
    delimiter = max(evenness, key=evenness.__getitem__)
    if evenness[delimiter] < 0.5 and suffix(path) == ".csv":
        return ",", csv.QUOTE_MINIMAL
    if evenness[delimiter] >= 0.5 and delimiter != "\t":
        return delimiter, csv.QUOTE_MINIMAL

    # Spreadsheets quote in tab-separated files, but scripts write quotes as they stand.
    try:
        rows = text_rows(path, encoding, "\t", csv.QUOTE_MINIMAL)
        swallows = any("\t" in cell and "\n" in cell for row in rows for cell in row.cells)
    except UserError:
        swallows = True
    return "\t", csv.QUOTE_NONE if swallows else csv.QUOTE_MINIMAL


def _evenness(lines: Sequence[str], delimiter: str) -> float:
    """The share of rows with the commonest width above one. Rarer delimiters win near ties."""
    widths = Counter(map(len, csv.reader(lines, delimiter=delimiter)))
    even = max((count for width, count in widths.items() if width > 1), default=0)
    return even / widths.total() * {"\t": 1.2, ";": 1.01}.get(delimiter, 1)


def text_rows(path: Path, encoding: str, delimiter: str, quoting: Any) -> Iterator[Row]:
    lines = (line + "\n" for _, line in read_lines(path, encoding))
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True)
    line = 1
    try:
        for cells in reader:
            yield Row(cells, Origin(str(path), line))
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"A quoted cell that starts here is not closed properly ({error}).",
            'Put quotes around the whole cell, and write a quote inside it as "".',
            Origin(str(path), line),
        ) from error


def json_rows(path: Path, encoding: str, nested: str = "") -> Iterator[Row]:
    """A header of all the keys, then a row per record. An object under `nested` adds its keys."""

    def records() -> Iterator[tuple[Origin, dict[str, Any]]]:
        for origin, record in read_records(path, encoding):
            inner = record.pop(nested) if nested and isinstance(record.get(nested), dict) else {}
            yield origin, record | inner

    keys: dict[str, None] = {}
    for origin, record in records():
        if record and all(isinstance(value, list | dict) for value in record.values()):
            remedy = 'Write an object per example, such as {"text": "...", "label": "..."}.'
            raise UserError("The object holds only lists and other objects.", remedy, origin)
        keys |= dict.fromkeys(record)
    yield Row(list(keys), Origin(str(path)))
    for origin, record in records():
        yield Row([cell_text(record.get(key)) for key in keys], origin)


def sheet_rows(path: Path) -> Iterator[Row]:
    """The rows of the active sheet, whose name goes into their origins if there are several."""
    with opened_workbook(path, read_only=True, data_only=True) as workbook:
        sheet = workbook.active
        place = f"{path}, sheet {sheet.title}" if len(workbook.sheetnames) > 1 else str(path)
        sheet.reset_dimensions()  # some programs record a wrong size
        held_back: list[Row] = []  # formatting alone can add a million empty rows at the end
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            row = Row(list(map(_shown, cells)), Origin(place, number))
            held_back.append(Row(row.cells[: row.width], row.origin))
            if row.width:
                yield from held_back
                held_back.clear()


def uncalculated_formulas(path: Path, first_line: int) -> dict[int, Origin]:
    """For each column, its first formula without a stored value, as scripts write them."""
    found: dict[int, Origin] = {}
    with (
        opened_workbook(path, read_only=True) as written,
        opened_workbook(path, read_only=True, data_only=True) as stored,
    ):
        written.active.reset_dimensions()
        stored.active.reset_dimensions()
        rows = (workbook.active.iter_rows(min_row=first_line) for workbook in (written, stored))
        for formulas, values in zip(*rows, strict=True):
            for cell, result in zip(formulas, values, strict=True):
                # A formula whose stored value is the empty text has the type "str".
                if cell.data_type == "f" and result.value is None and result.data_type == "n":
                    found.setdefault(cell.column - 1, Origin(str(path), cell.row))
    return found


@contextmanager
def opened_workbook(path: Path, **options: bool) -> Iterator[Any]:
    import openpyxl
    from openpyxl.utils.exceptions import InvalidFileException

    remedy = "Save it as xlsx or CSV, with the table's sheet in front and without a password."
    try:
        with zipfile.ZipFile(path) as archive:  # which never gives more than a part's stated size
            unpacked = sum(part.file_size for part in archive.infolist())
        require_modest(unpacked, path.stat().st_size, path)
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(path, **options)
        if workbook.active not in workbook.worksheets:
            raise UserError("The active sheet is a chart.", remedy, path)
        yield workbook  # a sheet is parsed only as it is read
        workbook.close()
    except (KeyError, SyntaxError, zipfile.BadZipFile, zlib.error, InvalidFileException) as error:
        cause = f"It cannot be read as an xlsx workbook ({type(error).__name__})."
        raise UserError(cause, remedy, path) from error


def _shown(cell: Any) -> str:
    """A cell's text, with the zeros that a format such as 000 puts before a number."""
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value).replace("_x000D_", "")  # how Excel spells a carriage return


def cell_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)
