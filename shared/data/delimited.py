"""CSV and its relatives: deciding where the cells end, and reading the rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.files import MAX_LINE, Line, first_lines, scan_lines
from seqwright.shared.data.rows import Row
from seqwright.shared.errors import Origin, UserError

DELIMITERS = "\t;,|"
ONE_COLUMN = "\0"
"""A delimiter that no line holds."""
SAMPLE_LINES = 500

_EXCEL_HINT = re.compile(r'"?sep=(.)"?')


class OpenQuote(UserError):
    pass


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    """Whether quotes enclose cells, or are ordinary characters."""
    spaced: bool = False
    """Whether a space follows each delimiter, as people type it."""


@dataclass(frozen=True)
class Trial:
    """The first rows of a file as one delimiter would cut them."""

    delimiter: str
    rows: Sequence[Row]

    @classmethod
    def of(cls, lines: Sequence[str], delimiter: str) -> "Trial":
        numbered = [Line(Origin("", number), line) for number, line in enumerate(lines, start=1)]
        rows = _parse(numbered, Dialect(delimiter, spaced=_is_spaced(lines, delimiter)))
        return cls(delimiter, [row for row in rows if row.width])

    @property
    def width(self) -> int:
        """The commonest width above 1; 0 if no row has the delimiter."""
        widths = Counter(len(row.cells) for row in self.rows if row.cells[1:])
        return max(widths, key=widths.__getitem__, default=0)

    @property
    def evenness(self) -> float:
        width = self.width
        return sum(len(row.cells) == width for row in self.rows) / max(len(self.rows), 1)


def decide_dialect(
    path: Path, format: str, encoding: str, asked: str | None, is_name: Callable[[str], bool]
) -> Decision[Dialect]:
    """`is_name` tells whether a cell is a column's name, which shows that it was cut rightly."""
    lines = first_lines(path, encoding, SAMPLE_LINES)
    if asked:
        delimiter, evidence = asked, "--delimiter"
    elif hint := _EXCEL_HINT.fullmatch(lines[0]):
        delimiter, evidence = hint[1], "its first line says so"
    else:
        chosen = decide(plausible_delimiters(lines, format, is_name), path)
        delimiter, evidence = chosen.value, chosen.evidence
    may_be_literal = delimiter == "\t" or (delimiter == ONE_COLUMN and format != "csv")
    quoted = not (may_be_literal and _has_stray_quotes(path, encoding, delimiter))
    reading = _in_words(delimiter) + ("" if quoted else ", with quotes as ordinary characters")
    dialect = Dialect(delimiter, quoted, _is_spaced(lines, delimiter))
    return Decision("delimiter", dialect, reading, evidence)


def plausible_delimiters(
    lines: Sequence[str], format: str, is_name: Callable[[str], bool]
) -> list[Decision[str]]:
    """Those that cut most rows into as many cells, less those that further evidence rules out."""
    trials = [Trial.of(lines, mark) for mark in DELIMITERS if any(mark in line for line in lines)]

    def names_columns(trial: Trial) -> bool:
        return any(row.cells[1:] and any(map(is_name, row.cells)) for row in trial.rows[:5])

    headed = [trial for trial in trials if names_columns(trial) and trial.evenness >= 0.25]
    if not headed and any(is_name(line.strip('"')) for line in lines[:1]):
        return [Decision("delimiter", ONE_COLUMN, "", "the header has one name")]
    if not (trials := headed or [trial for trial in trials if trial.evenness >= 0.5]):
        return [Decision("delimiter", ONE_COLUMN, "", "no delimiter divides most rows")]

    evidence = "it divides the header's names" if headed else "it divides the rows evenly"
    further: list[tuple[str, Callable[[Trial], bool]]] = [
        ("tabs do not occur in prose", lambda t: t.delimiter == "\t" and t.evenness > 0.8),
        ("its name says so", lambda t: t.delimiter == "\t" and format == "tsv"),
        ("only then are the quotes in place", lambda t: not any(r.error for r in t.rows[:-1])),
        ("the others are punctuation", lambda t: not is_punctuation(lines, t.delimiter)),
        ("only it divides every row alike", lambda t: t.evenness == 1),
    ]
    for reason, holds in further:
        if 0 < len(left := list(filter(holds, trials))) < len(trials):
            trials, evidence = left, reason
    return [
        Decision(
            "delimiter",
            trial.delimiter,
            f"{trial.width} columns {_in_words(trial.delimiter)}",
            evidence,
            f"--delimiter {'tab' if trial.delimiter == chr(9) else repr(trial.delimiter)}",
        )
        for trial in trials
    ]


def is_punctuation(lines: Sequence[str], mark: str) -> bool:
    """Whether a space nearly always follows it."""
    text = "\n".join(lines)
    return mark != "\t" and text.count(f"{mark} ") > 0.9 * text.count(mark)


def delimited_rows(path: Path, encoding: str, dialect: Dialect) -> Iterator[Row]:
    lines = scan_lines(path, encoding)
    first = [line for line in islice(lines, 1) if not _EXCEL_HINT.fullmatch(line.text)]
    return _parse(lines, dialect, first)


def _parse(lines: Iterable[Line], dialect: Dialect, first: Sequence[Line] = ()) -> Iterator[Row]:
    """A quote that is never closed spoils its own line, and reading goes on at the next."""
    lines, waiting, taken = iter(lines), deque(first), list[Line]()

    def feed() -> Iterator[str]:
        while line := waiting.popleft() if waiting else next(lines, None):
            taken.append(line)
            yield line.text + "\n"

    def start() -> Iterator[list[str]]:
        quoting = csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE
        options = {"quoting": quoting, "skipinitialspace": dialect.spaced, "strict": True}
        return csv.reader(feed(), delimiter=dialect.delimiter, **options)  # type: ignore[arg-type]

    reader = start()
    while True:
        limit = csv.field_size_limit(MAX_LINE)  # which holds for the whole process
        try:
            cells = next(reader, None)
            error = next((line.error for line in taken if line.error), None)
        except csv.Error as reason:
            waiting.extendleft(reversed(taken[1:]))
            cells, reader = taken[0].text.split(dialect.delimiter), start()
            error = taken[0].error
            if not error and dialect.delimiter != ONE_COLUMN:
                cause = f"A quoted cell that starts here is not closed properly ({reason})."
                remedy = 'Put quotes around the whole cell, and write a quote inside it as "".'
                error = OpenQuote(cause, remedy, taken[0].origin)
        finally:
            csv.field_size_limit(limit)
        if cells is None:
            return
        yield Row(cells, taken[0].origin, error)
        taken.clear()


def _has_stray_quotes(path: Path, encoding: str, delimiter: str) -> bool:
    """Spreadsheets quote in tab-separated files, but scripts write quotes as they stand. Read as
    quotes, those are left open, or join lines that are rows of their own."""
    if not any('"' in line.text for line in scan_lines(path, encoding)):
        return False
    for row in delimited_rows(path, encoding, Dialect(delimiter)):
        joined = [cell for cell in row.cells if "\n" in cell]
        holds_rows = any(delimiter in cell or delimiter == ONE_COLUMN for cell in joined)
        if holds_rows or isinstance(row.error, OpenQuote):
            return True
    return False


def _is_spaced(lines: Sequence[str], delimiter: str) -> bool:
    return is_punctuation(lines[:1], delimiter) and is_punctuation(lines, delimiter)


def _in_words(delimiter: str) -> str:
    named = {ONE_COLUMN: "one column", "\t": "split at tabs"}
    return named.get(delimiter, f"split at {delimiter!r}")
