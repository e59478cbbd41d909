"""Opening a table. Its format, delimiter, header and sheets are decided here, for every task."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from seqwright.shared.config.sections import DataConfig
from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.delimited import decide_dialect, delimited_rows
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import RECORD_FORMATS, format_of, is_table, known_format
from seqwright.shared.data.headers import Header, decide_header, normalise_name
from seqwright.shared.data.records import Record, Source, read_records
from seqwright.shared.data.rows import Row, record_rows
from seqwright.shared.data.tables import SAMPLE_ROWS, Layout, Table
from seqwright.shared.data.workbooks import Workbook
from seqwright.shared.errors import Origin, UserError

Reshape = Callable[[Iterable[Record]], Iterable[Record]]


@dataclass(frozen=True)
class TableHints:
    """Hints about the table that a reader expects. A known column name identifies the header."""

    usual: Collection[str]
    """Common column names, normalised by `normalise_name`."""
    asked: Iterable[str | None] = ()
    """The columns that the user named."""
    is_usual: Callable[[str], object] | None = None
    """A predicate that recognises more column names."""
    reshape: Reshape = iter
    """Flattens nested records."""
    cautious: bool = False
    """Whether a first row counts as data only if there is evidence for that."""

    def is_name(self, cell: str) -> bool:
        name = normalise_name(cell)
        if not name or name.isdecimal():
            return False
        is_asked = any(name == normalise_name(asked) for asked in self.asked if asked)
        return is_asked or name in self.usual or bool(self.is_usual and self.is_usual(name))


def open_tables(
    source: Source, config: DataConfig, findings: Findings, expected: TableHints
) -> list[Table]:
    """The table in a file or, of a workbook, one for each sheet that is to be read."""
    format = known_format(source, config)
    if not format or not is_table(format):
        format = format_of("delimited text", "")
    if format.value in RECORD_FORMATS:
        return [_open_records(source, format, config, findings, expected)]
    assert isinstance(source, Path)
    if format.value == "xlsx":
        return _open_workbook(Workbook(source), format, config, findings, expected)
    encoding, is_name = config.encoding, expected.is_name
    dialect = decide_dialect(source, format.value, encoding, config.delimiter, is_name)
    rows = partial(delimited_rows, source, encoding, dialect.value)
    top = _first_rows(rows(), str(source))
    header = decide_header(top, config.header, is_name, expected.cautious)
    if header.value is not None and (error := top[header.value].error):
        raise error
    return [Table(source, Layout(format, header, dialect), rows, top, findings)]


def _first_rows(rows: Iterator[Row], place: str) -> list[Row]:
    top = list(itertools.islice(rows, SAMPLE_ROWS))
    if not any(row.width for row in top):
        raise UserError("The table is empty.", "Give a file with rows in it.", Origin(place))
    return top


def _open_records(
    source: Source,
    format: Decision[str],
    config: DataConfig,
    findings: Findings,
    expected: TableHints,
) -> Table:
    def records() -> Iterable[Record]:
        return expected.reshape(read_records(source, format.value, config.encoding))

    rows = record_rows(records, str(source))
    top = _first_rows(rows(), str(source))
    fields = [value for row in top if row.record for value in row.record.fields.values()]
    if fields and all(isinstance(value, list | dict) for value in fields):
        remedy = 'Write an object per example, such as {"text": "...", "label": "..."}.'
        raise UserError("The object holds only lists and other objects.", remedy, top[1].origin)
    keys: Header = Decision("header", 0, "the keys are the header")
    return Table(source, Layout(format, keys), rows, top, findings)


def _open_workbook(
    workbook: Workbook,
    format: Decision[str],
    config: DataConfig,
    findings: Findings,
    expected: TableHints,
) -> list[Table]:
    tops = {s: list(itertools.islice(workbook.rows(s), SAMPLE_ROWS)) for s in workbook.sheets}
    tops = {sheet: top for sheet, top in tops.items() if any(row.width for row in top)}
    if not tops:
        raise UserError("The table is empty.", "Give a file with rows in it.", workbook.path)
    if config.sheet:
        sheets = [_asked_sheet(workbook, tops, name) for name in config.sheet]
        evidence = "--sheet"
    else:
        visible = {s: top for s, top in tops.items() if s not in workbook.hidden} or tops
        chosen = _decide_sheets(workbook, visible, expected)
        sheets, evidence = list(chosen.value), chosen.evidence
    for sheet in tops.keys() - {*sheets}:
        findings.unused(workbook.path, "sheets (see --sheet)", sheet)
    tables = []
    for sheet in dict.fromkeys(sheets):
        header = decide_header(tops[sheet], config.header, expected.is_name, expected.cautious)
        choice = Decision("sheets", sheet, "this sheet" if evidence else "one sheet", evidence)
        layout, rows = Layout(format, header, sheet=choice), partial(workbook.rows, sheet)
        tables.append(Table(workbook.path, layout, rows, tops[sheet], findings, workbook))
    return tables


def _asked_sheet(workbook: Workbook, filled: Collection[str], asked: str) -> str:
    named = [sheet for sheet in workbook.sheets if normalise_name(sheet) == normalise_name(asked)]
    if asked.isdecimal() and int(asked):
        named += workbook.sheets[int(asked) - 1 :][:1]
    if not named or named[0] not in filled:
        remedy = f"Give --sheet one of: {', '.join(map(repr, filled))}."
        raise UserError(f"There is no sheet {asked!r} with rows in it.", remedy, workbook.path)
    return named[0]


def _decide_sheets(
    workbook: Workbook, tops: dict[str, list[Row]], expected: TableHints
) -> Decision[Sequence[str]]:
    """Choose the sheets to read. Sheets with the same header form one table.

    The table with the most expected column names wins. If none has any, the active sheet does.
    """
    groups: dict[frozenset[str] | str, list[str]] = {}
    for sheet, top in tops.items():
        groups.setdefault(_header_names(top, expected) or sheet, []).append(sheet)

    def match_score(names: frozenset[str] | str) -> tuple[int, bool]:
        known = sum(map(expected.is_name, names)) if isinstance(names, frozenset) else 0
        return known, not known and workbook.active in groups[names]

    plausible: list[Decision[Sequence[str]]] = [
        Decision(
            "sheets",
            sheets,
            " with ".join(map(repr, sheets)),
            option=" ".join(f"--sheet {sheet!r}" for sheet in sheets),
        )
        for names, sheets in groups.items()
        if match_score(names) == max(map(match_score, groups))
    ]
    chosen = decide(plausible, workbook.path)
    if chosen.value[1:]:
        return replace(chosen, evidence=f"{len(chosen.value)} sheets share its header")
    reason = "its header fits best" if max(map(match_score, groups))[0] else "it is in front"
    return replace(chosen, evidence=reason if tops.keys() - {*chosen.value} else "")


def _header_names(top: Sequence[Row], expected: TableHints) -> frozenset[str]:
    """The expected names in a sheet's header or, if it has none of them, all its names."""
    index: int | None = next(index for index, row in enumerate(top) if row.width)
    with suppress(UserError):  # a row that starts several sheets is a header after all
        index = decide_header(top, None, expected.is_name).value
    names = frozenset() if index is None else frozenset(map(normalise_name, top[index].cells))
    return frozenset(filter(expected.is_name, names)) or names
