"""The one table reader: CSV, TSV, xlsx and JSON Lines, as people save them. All cells are text."""

import csv
import datetime
import itertools
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from seqwright.shared.data.files import MAX_LINE, first_lines, read_lines, read_records, suffix
from seqwright.shared.errors import Origin, UserError

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm"}
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
TABLE_SUFFIXES = {".csv", ".tsv", *WORKBOOK_SUFFIXES, *JSON_SUFFIXES}
SAMPLE_ROWS = 500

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


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


class Table:
    """A table's header, if it has one, and its rows.

    Args:
        names: column names that the caller hopes for, which help to tell the header.
    """

    def __init__(self, path: Path, encoding: str, names: Collection[str] = ()) -> None:
        self.path, self.delimiter = path, ","
        self._all_rows: Callable[[], Iterator[Row]]
        if suffix(path) in JSON_SUFFIXES:
            self._all_rows = partial(_json_rows, path, encoding)
        elif suffix(path) in {*WORKBOOK_SUFFIXES, ".xls", ".ods"}:
            self._all_rows = partial(_sheet_rows, path)
        else:
            self.delimiter, quoting = _dialect(path, encoding, names)
            self._all_rows = partial(_text_rows, path, encoding, self.delimiter, quoting)

        top = list(itertools.islice(self._all_rows(), SAMPLE_ROWS))
        if not any(row.width for row in top):
            raise UserError("The table is empty.", "Give a file with rows in it.", path)
        start, has_header = (0, True) if suffix(path) in JSON_SUFFIXES else _find_start(top, names)
        self.above = top[:start]
        """A title and empty rows before the table."""
        self.header = top[start] if has_header else None
        self._first_row = start + has_header
        self.sample = [row for row in top[self._first_row :] if row.width]
        self.width = len(top[start].cells)

    def __iter__(self) -> Iterator[Row]:
        """The rows under the header, empty ones too."""
        return itertools.islice(self._all_rows(), self._first_row, None)

    def overflow(self, row: Row) -> UserError | None:
        """The error to raise or report if a row has more cells than the table has columns."""
        if row.width <= self.width:
            return None
        return UserError(
            f"The row has {row.width} cells, but the table has {self.width} columns.",
            f"Put double quotes around text that contains {self.delimiter!r}.",
            row.origin,
        )

    def name(self, column: int) -> str:
        return (self.header[column].strip() if self.header else "") or str(column + 1)

    def filled_columns(self) -> list[int]:
        return [c for c in range(self.width) if any(row[c].strip() for row in self.sample)]

    def find(self, option: str, asked: str | None, usual: Sequence[str] = ()) -> int | None:
        """The column that the user asked for, else the only one with a usual name, else None.

        The first of `usual` wins over the others.
        """
        names = [plain_name(self.name(column)) for column in range(self.width)]
        if asked is None:
            matches = [column for column, name in enumerate(names) if name in usual]
            best = [column for column in matches if names[column] == usual[0]] or matches
            if len(best) > 1:
                raise self.ask_for(option, "Several columns could be meant.")
            return best[0] if best else None
        if names.count(plain_name(asked)) == 1:
            return names.index(plain_name(asked))
        if asked.isdecimal() and 1 <= int(asked) <= self.width:
            return int(asked) - 1
        problem = "is more than one" if plain_name(asked) in names else "is no"
        raise self.ask_for(option, f"There {problem} column {asked!r}.")

    def ask_for(self, options: str, cause: str) -> UserError:
        columns = ", ".join(repr(self.name(column)) for column in range(self.width))
        return UserError(
            f"{cause} The columns are {columns}.", f"Choose with {options}.", self.path
        )


def _find_start(top: Sequence[Row], names: Collection[str]) -> tuple[int, bool]:
    """The position of the table's first row, and whether that is a header."""
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in top]
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    wanted = {plain_name(name) for name in names}
    candidates = [index for index, count in enumerate(filled) if count >= min(usual, 2)]
    for index in candidates[:5]:
        cells = enumerate(top[index].cells)
        if any(plain_name(cell) in wanted and _is_unique(top, index, c) for c, cell in cells):
            return index, True
    return candidates[0], _looks_like_header(candidates[0], top)


def _is_unique(top: Sequence[Row], index: int, column: int) -> bool:
    """Whether a cell does not come again in its column, as a label would."""
    row = top[index]
    below = (other for other in top[index + 1 :] if other.cells != row.cells)  # files get joined
    return all(plain_name(other[column]) != plain_name(row[column]) for other in below)


def _looks_like_header(index: int, top: Sequence[Row]) -> bool:
    """Short words, one of which stands above numbers or above labels that it is not one of."""
    row, body = top[index], [row for row in top[index + 1 :] if row.width]
    named = [column for column, cell in enumerate(row.cells) if cell.strip()]
    if not all(len(row[column]) <= 80 and _is_unique(top, index, column) for column in named):
        return False
    for column, cell in enumerate(row.cells):
        values = [other[column].strip() for other in body if other[column].strip()]
        counts = Counter(values)
        are_numbers = all(re.match(r"[-+]?\d", value) for value in values)
        are_labels = sum(count == 1 for count in counts.values()) <= len(values) / 5
        if values and re.match(r"\s*[^\W\d]", cell) and (are_numbers or are_labels):
            return True
    return False


def _dialect(path: Path, encoding: str, names: Collection[str]) -> tuple[str, int]:
    """The delimiter that gives the most rows of one width, and whether quotes are special."""
    lines = first_lines(path, encoding, SAMPLE_ROWS)
    if stated := re.fullmatch(r"sep=(.)", lines[0]):  # Excel's own hint, which reads as a title
        return stated[1], csv.QUOTE_MINIMAL
    if plain_name(lines[0].strip('"')) in map(plain_name, names):
        evenness = {",": 0.0}  # a header of one column
    else:
        evenness = {delimiter: _evenness(lines, delimiter) for delimiter in "\t;,|"}
    delimiter = max(evenness, key=evenness.__getitem__)
    if evenness[delimiter] < 0.5 and suffix(path) == ".csv":
        return ",", csv.QUOTE_MINIMAL
    if evenness[delimiter] >= 0.5 and delimiter != "\t":
        return delimiter, csv.QUOTE_MINIMAL

    # Spreadsheets quote in tab-separated files, but scripts write quotes as they stand.
    try:
        rows = _text_rows(path, encoding, "\t", csv.QUOTE_MINIMAL)
        swallows = any("\t" in cell and "\n" in cell for row in rows for cell in row.cells)
    except UserError:
        swallows = True
    return "\t", csv.QUOTE_NONE if swallows else csv.QUOTE_MINIMAL


def _evenness(lines: Sequence[str], delimiter: str) -> float:
    """The share of rows with the commonest width above one. Rarer delimiters win near ties."""
    widths = Counter(map(len, csv.reader(lines, delimiter=delimiter)))
    even = max((count for width, count in widths.items() if width > 1), default=0)
    return even / widths.total() * {"\t": 1.2, ";": 1.01}.get(delimiter, 1)


def _text_rows(path: Path, encoding: str, delimiter: str, quoting: Any) -> Iterator[Row]:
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


def _json_rows(path: Path, encoding: str) -> Iterator[Row]:
    keys = list({key: None for _, record in read_records(path, encoding) for key in record})
    yield Row(keys, Origin(str(path)))
    for origin, record in read_records(path, encoding):
        yield Row([cell_text(record.get(key)) for key in keys], origin)


def _sheet_rows(path: Path) -> Iterator[Row]:
    workbook = open_workbook(path, read_only=True, data_only=True)
    try:
        sheet = workbook.active
        sheet.reset_dimensions()  # some programs record a wrong size
        held_back: list[Row] = []  # formatting alone can add a million empty rows at the end
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            held_back.append(Row(list(map(_shown, cells)), Origin(str(path), number)))
            if held_back[-1].width:
                yield from held_back
                held_back.clear()
    finally:
        workbook.close()


def open_workbook(path: Path, **options: bool) -> Any:
    import openpyxl
    from openpyxl.utils.exceptions import InvalidFileException

    try:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(path, **options)
    except (OSError, KeyError, SyntaxError, zipfile.BadZipFile, InvalidFileException) as error:
        cause = f"It cannot be read as an xlsx workbook ({type(error).__name__})."
        raise UserError(cause, "Save it as xlsx or CSV, without a password.", path) from error


def _shown(cell: Any) -> str:
    """A cell's text, with the zeros that a format such as 000 puts before a number."""
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)


def cell_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False)
