"""The rows of a table, with every cell as text."""

import datetime
import decimal
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from seqwright.shared.data.records import Record
from seqwright.shared.errors import Origin, UserError


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    origin: Origin
    error: UserError | None = None
    """The parse error, if any. `cells` then holds what could be recovered."""
    record: Record | None = None
    """The typed fields, for formats that have types."""

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def width(self) -> int:
        """The number of cells, not counting trailing blank ones."""
        filled = (n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip())
        return next(filled, 0)


def record_rows(records: Callable[[], Iterable[Record]], name: str) -> Callable[[], Iterator[Row]]:
    """A header of all the records' keys, then a row for each record."""
    keys: dict[str, None] = {}
    error = None
    for record in records():
        keys |= dict.fromkeys(record.fields)
        error = error or record.error
    if error and not keys:
        raise error

    def rows() -> Iterator[Row]:
        yield Row(list(keys), Origin(name))
        for record in records():
            cells = [cell_text(record.fields.get(key)) for key in keys]
            yield Row(cells, record.origin, record.error, record)

    return rows


def cell_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta | decimal.Decimal):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False, default=str)
