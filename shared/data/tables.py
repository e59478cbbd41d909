"""The one table reader: it finds the header and the columns in tables as people save them."""

import csv
import itertools
import json
import re
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from seqwright.shared.data.files import JSON_SUFFIXES, first_lines, is_json, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.rows import (
    Row,
    find_dialect,
    json_rows,
    sheet_rows,
    text_rows,
    uncalculated_formulas,
)
from seqwright.shared.errors import UserError

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}  # the last two, to refuse them by name
TABLE_SUFFIXES = {".csv", ".tsv", *WORKBOOK_SUFFIXES, *JSON_SUFFIXES}
SAMPLE_ROWS = 500


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


class Table:
    """A table's header, if it has one, and its rows.

    Args:
        asked: the columns that the user named, or None for each that they did not.
        usual: names that such a table's columns often have. Both help to tell the header.
        nested: in JSON, the key of an object whose own keys are columns too.
    """

    def __init__(
        self,
        path: Path,
        encoding: str,
        asked: Iterable[str | None],
        usual: Collection[str],
        nested: str = "",
    ) -> None:
        self.path, self.delimiter = path, ""
        named = {plain_name(name) for name in asked if name and not name.isdecimal()}
        self._all_rows: partial[Iterator[Row]]
        if suffix(path) in WORKBOOK_SUFFIXES:
            self._all_rows = partial(sheet_rows, path)
        elif is_json(path, encoding):
            self._all_rows = partial(json_rows, path, encoding, nested)
        else:
            lines = first_lines(path, encoding, SAMPLE_ROWS)
            self.delimiter, quoting = find_dialect(path, encoding, lines)
            if plain_name(lines[0].strip('"')) in {*named, *usual}:  # the header of one column
                self.delimiter = "," if suffix(path) == ".csv" else "\t"
                quoting = csv.QUOTE_MINIMAL
            self._all_rows = partial(text_rows, path, encoding, self.delimiter, quoting)

        top = list(itertools.islice(self._all_rows(), SAMPLE_ROWS))
        if not any(row.width for row in top):
            raise UserError("The table is empty.", "Give a file with rows in it.", path)
        self.is_json = self._all_rows.func is json_rows
        position = 0 if self.is_json else _find_header(top, named, usual)
        self.header = None if position is None else top[position]
        self.above = top[: position or 0]
        """A title and empty rows before the header."""
        self._first_row = 0 if position is None else position + 1
        self.sample = [row for row in top[self._first_row :] if row.width]

        is_workbook = self._all_rows.func is sheet_rows
        self._uncalculated = uncalculated_formulas(path, self._first_row + 1) if is_workbook else {}

        if self.delimiter:  # a longer row is then a sign of missing quotes
            rows = [self.header] if self.header else self.sample
            self.width = statistics.mode(len(row.cells) for row in rows)
        else:
            self.width = max(len(row.cells) for row in top)

    def __iter__(self) -> Iterator[Row]:
        """The rows under the header, empty ones too."""
        return itertools.islice(self._all_rows(), self._first_row, None)

    def filled_rows(self, findings: Findings) -> Iterator[Row]:
        """The rows that hold something other than the header again. One that overflows fails."""
        for row in self:
            if error := self.overflow(row):
                findings.fail(error)
            elif row.width and not (self.header and row.cells == self.header.cells):
                yield row

    def texts_in(self, cell: str) -> list[str]:
        """In JSON, a cell may hold a list of texts."""
        try:
            is_list = self.is_json and re.match(r'\[["\]]', cell)
            return list(map(str, json.loads(cell))) if is_list else [cell]
        except ValueError:  # a text that merely starts like a list
            return [cell]

    def use(self, **columns: int) -> str:
        """Check that the columns can be read, and describe the choice for the user to confirm."""
        for column in columns.values():
            self._readable(column)
        place = (self.header or self.sample[0]).origin.file
        chosen = ", ".join(f"{role} from column {self.name(c)}" for role, c in columns.items())
        if not self.header:
            return f"{place}: {chosen}; no header."
        return f"{place}: {chosen}" + (
            f"; header on line {len(self.above) + 1}." if self.above else "."
        )

    def overflow(self, row: Row) -> UserError | None:
        """The error to raise or report if a row has more cells than the table has columns."""
        if row.width <= self.width or not self.delimiter:
            return None
        return UserError(
            f"The row has {row.width} cells, but the table has {self.width} columns.",
            f"Put double quotes around text that contains {self.delimiter!r}.",
            row.origin,
        )

    def name(self, column: int) -> str:
        return (self.header[column].strip() if self.header else "") or str(column + 1)

    def filled_columns(self) -> list[int]:
        filled = {c for c in range(self.width) if any(row[c].strip() for row in self.sample)}
        return sorted(filled.union(self._uncalculated))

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
            return self._readable(best[0]) if best else None
        if names.count(plain_name(asked)) == 1:
            return self._readable(names.index(plain_name(asked)))
        if asked.isdecimal() and 1 <= int(asked) <= self.width:
            return self._readable(int(asked) - 1)
        problem = "is more than one" if plain_name(asked) in names else "is no"
        raise self.ask_for(option, f"There {problem} column {asked!r}.")

    def ask_for(self, options: str, cause: str) -> UserError:
        columns = ", ".join(repr(self.name(column)) for column in range(self.width))
        return UserError(
            f"{cause} The columns are {columns}.", f"Choose with {options}.", self.path
        )

    def _readable(self, column: int) -> int:
        if origin := self._uncalculated.get(column):
            cause = f"Column {self.name(column)!r} has a formula whose value was never saved."
            raise UserError(cause, "Open the workbook in a spreadsheet and save it again.", origin)
        return column


def _find_header(top: Sequence[Row], named: Collection[str], usual: Collection[str]) -> int | None:
    """The header's position. Only rows with fewer cells than it, such as a title, lie above it."""
    filled = [sum(bool(cell.strip()) for cell in row.cells) for row in top]
    for index in [index for index, count in enumerate(filled) if count][:5]:
        names = list(map(plain_name, top[index].cells))
        if any(name in named for name in names):
            return index
        if filled[index] > max(filled[:index], default=0):
            body = [row for row in top[index + 1 :] if row.width and row.cells != top[index].cells]
            columns = [Counter(plain_name(row[c]) for row in body) for c in range(len(names))]
            # A first row whose label happens to be "review" has that word below it again.
            if any(n in usual and seen[n] < 2 for n, seen in zip(names, columns, strict=True)):
                return index
            spans_the_table = filled[index] >= max(2, filled[index + 1] if body else 0)
            if spans_the_table and _are_titles(names, columns):
                return index
    return None


def _are_titles(names: Sequence[str], columns: Sequence[Counter[str]]) -> bool:
    """Whether all are unlike their columns, and a word stands above numbers or other labels."""
    pairs = [(name, values) for name, values in zip(names, columns, strict=True) if name]
    if any(name in values or len(name) > 80 or name[0].isdigit() for name, values in pairs):
        return False
    for _, values in pairs:
        del values[""]
        are_numbers = all(re.fullmatch(r"[\d .,:/+]+", value) for value in values)
        are_labels = sum(count == 1 for count in values.values()) <= values.total() / 5
        if values and (are_numbers or are_labels):
            return True
    return False
