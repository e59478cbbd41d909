"""A table whose layout has been decided: its columns and its rows."""

import itertools
import json
import re
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from seqwright.shared.data.annotations import BOOKKEEPING
from seqwright.shared.data.decisions import Decision, Subject
from seqwright.shared.data.delimited import ONE_COLUMN, Dialect
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.headers import Header, normalise_name
from seqwright.shared.data.records import Source, unique_names
from seqwright.shared.data.rows import Row, cell_text
from seqwright.shared.data.split_names import split_mentioned, split_named
from seqwright.shared.data.workbooks import Workbook
from seqwright.shared.errors import Origin, UserError, quoted

SAMPLE_ROWS = 500
_SPLIT_COLUMNS = ("split", "set", "subset", "partition", "fold", "dataset", "data split", "usage")


@dataclass(frozen=True)
class Layout:
    """All that was decided about a table before its columns were chosen."""

    format: Decision[str]
    header: Header
    dialect: Decision[Dialect] | None = None
    sheet: Decision[str] | None = None


@dataclass(frozen=True)
class Table:
    """A table with a known layout. Create one with `opening.open_tables`."""

    source: Source
    layout: Layout
    all_rows: Callable[[], Iterator[Row]]
    top: Sequence[Row]
    """The first rows of `all_rows`."""
    findings: Findings
    workbook: Workbook | None = None

    @property
    def sheet(self) -> str:
        return self.layout.sheet.value if self.layout.sheet else ""

    @property
    def place(self) -> str:
        return self.workbook.place(self.sheet) if self.workbook else str(self.source)

    @property
    def delimiter(self) -> str:
        return self.layout.dialect.value.delimiter if self.layout.dialect else ""

    @property
    def header(self) -> Row | None:
        return self.top[self._first_row - 1] if self._first_row else None

    @property
    def above(self) -> Sequence[Row]:
        """A title and empty rows before the header."""
        return self.top[: self.layout.header.value or 0]

    @cached_property
    def sample(self) -> list[Row]:
        """The first non-empty data rows that are valid or, if none is, the invalid ones."""
        filled = [row for row in self.top[self._first_row :] if row.width]
        return [row for row in filled if not row.error] or filled

    @cached_property
    def width(self) -> int:
        if not self.delimiter:
            return max(
                *(len(row.cells) for row in self.top), max(self._uncalculated, default=0) + 1
            )
        rows = [self.header] if self.header else self.sample
        return statistics.mode(len(row.cells) for row in rows)

    @cached_property
    def names(self) -> list[str]:
        """Each column's name, or else its number."""
        stated = (self.header[c].strip() if self.header else "" for c in range(self.width))
        return [name or str(number) for number, name in enumerate(stated, start=1)]

    def __iter__(self) -> Iterator[Row]:
        """Yield every row below the header, including empty and invalid ones."""
        for row in itertools.islice(self.all_rows(), self._first_row, None):
            if self.delimiter and len(row.cells) > self.width < row.width and not row.error:
                cause = f"The row has {row.width} cells, but the table has {self.width} columns."
                remedy = f"Put double quotes around text that contains {self.delimiter!r}."
                row = replace(row, error=UserError(cause, remedy, row.origin))
            yield row

    def examples(self) -> Iterator[Row]:
        """Yield the usable rows, recording errors and dev or test assignments in `findings`."""
        of_sheet = split_named(self.sheet) if self.workbook and self.workbook.sheets[1:] else None
        for row in self:
            record = row.record
            if row.error:
                self.findings.fail(row.error)
            elif record and record.left_out:
                self.findings.warn(f"left out: {record.left_out}", row.origin)
            elif row.width and not (self.header and row.cells == self.header.cells):
                if record and record.warning:
                    self.findings.warn(record.warning, row.origin)
                if (split := self._split_of(row) or of_sheet) in ("dev", "test"):
                    self.findings.held_out[row.origin] = split
                yield row

    def fields(self, row: Row) -> Mapping[str, Any]:
        """The row's cells by unique column name, typed if the format has types."""
        if row.record:
            return row.record.fields
        further = map(str, range(self.width + 1, len(row.cells) + 1))
        return dict(zip(unique_names([*self.names, *further]), row.cells, strict=False))

    def list_in(self, row: Row, column: int) -> list[str] | None:
        """The items of a cell that holds a list, or that spells one in JSON."""
        if row.record:
            value = row.record.fields.get(self.top[0][column])
        elif re.fullmatch(r'\[("[^"]*"(, ?"[^"]*")*)?\]|\{"choices": \[".*"\]\}', row[column]):
            try:
                value = json.loads(row[column])
            except ValueError:
                return None
            value = value["choices"] if isinstance(value, dict) else value
        else:
            return None
        return list(map(cell_text, value)) if isinstance(value, list) else None

    def texts_in(self, row: Row, column: int) -> list[str]:
        items = self.list_in(row, column)
        return [row[column]] if items is None else items

    def values(self, column: int) -> list[str]:
        """The column's non-empty cells in the sample."""
        return [cell for row in self.sample if (cell := row[column].strip())]

    def free_columns(self, *taken: int | None) -> list[int]:
        """The columns not in `taken` that could hold data: not empty, and not metadata."""
        is_export = "annotation id" in self._plain_names or "input hash" in self._plain_names
        return [
            column
            for column, name in enumerate(self._plain_names)
            if column not in (*taken, self._split_column)
            and not (is_export and name in (*BOOKKEEPING, "id"))
            and ({*self.values(column)} - {"[]", "{}"} or column in self._uncalculated)
        ]

    def find(self, option: str, asked: str | None, usual: Sequence[str] = ()) -> int | None:
        """The column that the user asked for, else the only one with a usual name, else None.

        The first of `usual` wins over the others.
        """
        names = self._plain_names
        if asked is None:
            matches = [column for column, name in enumerate(names) if name in usual]
            matches = [column for column in matches if column in self.free_columns()] or matches
            best = [column for column in matches if names[column] == usual[0]] or matches
            if len(best) > 1:
                either = " or ".join(repr(self.names[column]) for column in best)
                raise self.column_error(option, f"Several columns could be meant: {either}.")
            return self._require_calculated(best[0]) if best else None
        if names.count(normalise_name(asked)) == 1:
            return self._require_calculated(names.index(normalise_name(asked)))
        if asked.isdecimal() and 1 <= int(asked) <= self.width:
            return self._require_calculated(int(asked) - 1)
        problem = "is more than one" if normalise_name(asked) in names else "is no"
        raise self.column_error(option, f"There {problem} column {asked!r}.")

    def find_all(self, option: str, asked: Sequence[str], usual: Sequence[str] = ()) -> list[int]:
        found = [self.find(option, name) for name in asked] or [self.find(option, None, usual)]
        return [column for column in found if column is not None]

    def use(
        self, roles: Mapping[str, Sequence[int | None]], evidence: str, subject: Subject = "columns"
    ) -> None:
        """Record the layout and each role's columns in `findings`."""
        columns = {role: [c for c in given if c is not None] for role, given in roles.items()}
        for column in itertools.chain(*columns.values()):
            self._require_calculated(column)
        reading = ", ".join(
            f"{role} from column {' and '.join(self.names[column] for column in chosen)}"
            for role, chosen in columns.items()
            if chosen
        )
        layout = self.layout
        header = None if self.header and not self.header.origin.line else layout.header
        decisions: list[Decision[Any] | None] = [
            layout.format,
            layout.sheet,
            layout.dialect,
            header,
        ]
        decisions.append(Decision(subject, columns, reading, evidence) if reading else None)
        if self._split_column is not None:
            reading = f"splits from column {self.names[self._split_column]}"
            decisions.append(Decision("splits", self._split_column, reading, "by its values"))
        self.findings.decide(self.place, *filter(None, decisions))
        if self.delimiter == ONE_COLUMN and layout.dialect and not layout.dialect.value.quoted:
            message = "each line is a row, though quotes span several; to join them, --format csv"
            self.findings.warn(message, Origin(self.place))

    def report_unused(self, *used: int | None) -> None:
        """Report unused columns: a warning for those with sentences, a note for those with
        words."""
        words = []
        for column in self.free_columns(*used):
            values = self.values(column)
            if values and statistics.median(len(value.split()) for value in values) >= 3:
                self.findings.unused(self.place, "columns of text", self.names[column])
            elif any(re.search(r"[^\W\d_]{2}", value) for value in values):
                words.append(self.names[column])
        if words:
            self.findings.note(f"{self.place}: columns not used: {', '.join(words)}.")

    def column_error(self, options: str, cause: str) -> UserError:
        columns = ", ".join(map(repr, self.names))
        where = Origin(self.place)
        return UserError(f"{cause} The columns are {columns}.", f"Choose with {options}.", where)

    @cached_property
    def uncalculated(self) -> list[str]:
        """The columns with formulas whose values were never saved."""
        return [name for column, name in enumerate(self.names) if column in self._uncalculated]

    @property
    def _first_row(self) -> int:
        return 0 if self.layout.header.value is None else self.layout.header.value + 1

    @cached_property
    def _plain_names(self) -> list[str]:
        return list(map(normalise_name, self.names))

    @cached_property
    def _split_column(self) -> int | None:
        for column, name in enumerate(self._plain_names):
            if name in _SPLIT_COLUMNS and any(map(split_named, self.values(column))):
                return column
        return None

    def _split_of(self, row: Row) -> str | None:
        """The split that the row's own cell names; None if that is blank."""
        cell = "" if self._split_column is None else row[self._split_column].strip()
        if cell and not split_mentioned(cell):
            cause = f"The column of splits says {quoted(cell)}, which is not train, dev or test."
            raise UserError(cause, "Remove such rows, or give them a split.", row.origin)
        return split_mentioned(cell)

    @cached_property
    def _uncalculated(self) -> dict[int, Origin]:
        if not self.workbook:
            return {}
        return self.workbook.uncalculated_formulas(self.sheet, self._first_row + 1)

    def _require_calculated(self, column: int) -> int:
        if origin := self._uncalculated.get(column):
            cause = f"Column {self.names[column]!r} has a formula whose value was never saved."
            raise UserError(cause, "Open the workbook in a spreadsheet and save it again.", origin)
        return column
