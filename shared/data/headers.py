"""Deciding whether a table has a header, and on which line."""

import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.rows import Row
from seqwright.shared.errors import quoted

Header = Decision[int | None]
"""A decision whose value is the header's row index, or None for no header."""

_ONE_WORD = re.compile(r"[^\W\d][\w-]{0,30}")
_NUMBER = re.compile(r"[-+(]?\d[\d .,:/+T-]*\)?")


def normalise_name(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def decide_header(
    top: Sequence[Row], asked: str | None, is_name: Callable[[str], bool], cautious: bool = False
) -> Header:
    """Find the header row, if any. Only rows with fewer cells, such as a title, may precede it.

    Args:
        top: the table's first rows.
        asked: the value of --header.
        is_name: whether a cell is a name that such a table's columns have.
        cautious: ask, unless there is evidence that the first row is data.
    """
    if asked == "no":
        return _no_header("--header")
    candidates = list(_candidates(top))
    for index in candidates:
        columns = _columns_under(top, index)
        for cell, column in zip(top[index].cells, columns, strict=True):
            # A first row whose label happens to be "review" has that word below it again.
            if is_name(cell) and column[_cell_pattern(cell)] < 2:
                return _header(top, index, f"it names {quoted(cell.strip())}")

    index = next((i for i in candidates if _spans_the_table(top, i)), candidates[0])
    if asked == "yes":
        return _header(top, index, "--header")
    row, columns = top[index], _columns_under(top, index)
    cells = [(cell.strip(), column) for cell, column in zip(row.cells, columns, strict=True)]
    cells = [(cell, column) for cell, column in cells if cell and column]
    if any(column[_cell_pattern(cell)] or _NUMBER.fullmatch(cell) for cell, column in cells):
        return _no_header("the first row is like the others")
    if any(all(map(_NUMBER.fullmatch, column)) for _, column in cells):
        return _header(top, index, "it has a word above numbers")

    unlike_labels = any(_is_categorical(column) for _, column in cells) and len(cells) > 1
    unlike_texts = all(_ONE_WORD.fullmatch(cell) for cell, _ in cells) and any(
        statistics.median(len(value.split()) for value in column.elements()) > 1
        for _, column in cells
    )
    if unlike_labels and unlike_texts:
        return _header(top, index, "it has single words above texts and labels")
    could_be_titles = len(cells) > 1 and not any(re.search(r"[.!]$|.{81}", c) for c, _ in cells)
    if unlike_labels or unlike_texts or (cautious and could_be_titles):
        shown = ", ".join(quoted(cell, 30) for cell in row.cells[:4])
        as_header: Header = Decision("header", index, f"{shown} are names", option="--header yes")
        as_data: Header = Decision("header", None, "they are data", option="--header no")
        return decide([as_header, as_data], row.origin)
    return _no_header("no row looks like one")


def _header(top: Sequence[Row], index: int, evidence: str) -> Header:
    return Decision("header", index, f"header on line {top[index].origin.line}", evidence)


def _no_header(evidence: str) -> Header:
    return Decision("header", None, "no header", evidence)


def _count_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _candidates(top: Sequence[Row]) -> Iterator[int]:
    """Header candidates: of the first five non-empty rows, each fuller than all before it."""
    most = 0
    for index in [index for index, row in enumerate(top) if row.width][:5]:
        if _count_filled(top[index]) > most:
            most = _count_filled(top[index])
            yield index


def _spans_the_table(top: Sequence[Row], index: int) -> bool:
    """Whether the row is as wide as those below. One cell may be empty, as for a pandas index."""
    below = [_count_filled(row) for row in top[index + 1 :] if row.width]
    usual = statistics.mode(below or [0])
    return _count_filled(top[index]) >= (usual - 1 if usual > 2 else usual)


def _columns_under(top: Sequence[Row], index: int) -> list[Counter[str]]:
    """Counts of each column's cell patterns below the row, ignoring repeats of the header."""
    body = [row for row in top[index + 1 :] if row.cells != top[index].cells]
    columns = range(len(top[index].cells))
    return [Counter(_cell_pattern(row[c]) for row in body if row[c].strip()) for c in columns]


def _cell_pattern(cell: str) -> str:
    """The cell with its numbers masked, so that clip1.wav and clip22.wav compare equal."""
    return re.sub(r"\d+", "0", " ".join(cell.casefold().split()))


def _is_categorical(column: Counter[str]) -> bool:
    return sum(count == 1 for count in column.values()) <= column.total() / 5
