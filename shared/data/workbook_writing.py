"""Writing xlsx: a new workbook, or a copy of one with more cells."""

import copy
import math
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from seqwright.shared.console import warn
from seqwright.shared.data.workbooks import Workbook
from seqwright.shared.errors import UserError

Cell = str | float | None

_CELL_LIMIT, _ROW_LIMIT, _COLUMN_LIMIT = 32_767, 1_048_576, 16_384
_TRUNCATION_MARK = " [cut to fit the cell]"
_NEEDS_ESCAPE = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)"
)
"""Characters that xlsx escapes as _x001B_: those illegal in XML, and an ambiguous underscore."""


def write_workbook(lines: Iterable[Sequence[Cell]], path: Path) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    workbook = openpyxl.Workbook(write_only=True)  # keeps no row in memory
    sheet = workbook.create_sheet()

    def as_cell(value: Cell, number: int) -> Any:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        cell = WriteOnlyCell(sheet, _escaped(value, number))
        cell.data_type = "s"  # and never a formula
        return cell

    for number, line in enumerate(lines, start=1):
        if number > _ROW_LIMIT:
            cause = f"A sheet holds at most {_ROW_LIMIT:,} rows."
            raise UserError(cause, "Write to a .csv or .jsonl file.")
        sheet.append([as_cell(value, number) for value in line])
    workbook.save(path)


def extend_workbook(
    workbook: Workbook, added: Mapping[str, Mapping[int, Sequence[Cell]]], path: Path
) -> None:
    """Copy the workbook, with cells `added` by sheet and row after each sheet's last column.

    The cells go straight into the sheets' XML, and all else is copied as it is. Loading and saving
    with openpyxl would drop shapes, sparklines and the values of formulas.
    """
    by_part = {workbook.parts[sheet]: rows for sheet, rows in added.items()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in workbook.archive.infolist():
            with workbook.archive.open(member) as source:
                if member.filename in by_part:
                    archive.writestr(copy.copy(member), _extended(source, by_part[member.filename]))
                else:
                    with archive.open(copy.copy(member), "w") as target:
                        shutil.copyfileobj(source, target)


def _extended(sheet_xml: Any, added: Mapping[int, Sequence[Cell]]) -> bytes:
    from lxml import etree  # which, unlike ElementTree, keeps the prefixes that Excel relies on
    from openpyxl.utils.cell import get_column_letter, range_boundaries

    sheet = etree.parse(sheet_xml, etree.XMLParser(resolve_entities=False, huge_tree=True))
    rows = dict(_numbered(sheet.iterfind("{*}sheetData/{*}row")))
    filled = [
        n for row in rows.values() for n, cell in _numbered(row.iterfind("{*}c")) if len(cell)
    ]
    merged = [range_boundaries(area.get("ref"))[2] for area in sheet.iterfind(".//{*}mergeCell")]
    first = max([*filled, *merged]) + 1
    last = first + max(map(len, added.values()), default=0) - 1
    if last > _COLUMN_LIMIT:
        raise UserError("The sheet has no room for more columns.", "Write to a .csv file.")

    for number, values in added.items():
        if (row := rows.get(number)) is None:  # an empty one, which gets no answer
            continue
        cells = dict(_numbered(row.iterfind("{*}c")))
        for column, value in enumerate(values, start=first):
            if value not in (None, ""):
                # One that is there already is empty, but has a format.
                _set_value(cells.setdefault(column, row.makeelement(_tag(row, "c"))), value, number)
        for column, cell in cells.items():
            cell.set("r", f"{get_column_letter(column)}{number}")
        row[:] = [cells[column] for column in sorted(cells)] + row.findall("{*}extLst")
        row.attrib.pop("spans", None)
    for dimension in sheet.iterfind("{*}dimension"):
        stated = range_boundaries(dimension.get("ref"))[2] or 0
        dimension.set("ref", f"A1:{get_column_letter(max(last, stated))}{max(rows)}")
    return etree.tostring(sheet, encoding="UTF-8", xml_declaration=True, standalone=True)


def _numbered(elements: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """Pair rows or cells with their row or column numbers, which default to the previous plus 1."""
    from openpyxl.utils.cell import column_index_from_string

    number = 0
    for element in elements:
        stated = element.get("r", str(number + 1))
        letters = stated.rstrip("0123456789")
        number = column_index_from_string(letters) if letters else int(stated)
        yield number, element


def _set_value(cell: Any, value: Cell, row: int) -> None:
    def child(parent: Any, name: str) -> Any:
        parent.append(parent.makeelement(_tag(parent, name)))
        return parent[-1]

    if isinstance(value, str) or value is None or not math.isfinite(value):
        cell.set("t", "inlineStr")
        text = child(child(cell, "is"), "t")
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        text.text = _escaped(str(value), row)
    else:
        cell.set("t", "n")
        child(cell, "v").text = repr(float(value))


def _tag(sibling: Any, name: str) -> str:
    """`name` in the namespace of `sibling`."""
    return sibling.tag[: sibling.tag.find("}") + 1] + name


def _escaped(text: str, row: int) -> str:
    text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    if len(text) <= _CELL_LIMIT:
        return text
    warn(f"Row {row:,}: a text was cut to the {_CELL_LIMIT:,} characters of a cell. CSV keeps it.")
    return text[: _CELL_LIMIT - len(_TRUNCATION_MARK)] + _TRUNCATION_MARK
