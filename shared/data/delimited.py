"""Sniffing the dialect of CSV, TSV and other delimited files, and parsing their rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.files import MAX_LINE, TextLine, first_lines, scan_lines
from seqwright.shared.data.rows import Row
from seqwright.shared.errors import Origin, UserError

DELIMITERS = "\t;,|"
ONE_COLUMN = "\0"
"""A delimiter that never occurs, so that each line is one cell."""
SAMPLE_LINES = 500

_EXCEL_HINT = re.compile(r'"?sep=(.)"?')


class UnclosedQuote(UserError):
    pass


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    """Whether quotes enclose cells, or are ordinary characters."""
    spaced: bool = False
    """Whether a space follows each delimiter, as people type it."""


@dataclass(frozen=True)
class TrialParse:
    """The first rows of a file, parsed with one candidate delimiter."""

    delimiter: str
    rows: Sequence[Row]

    @classmethod
    def of(cls, lines: Sequence[str], delimiter: str) -> "TrialParse":
        numbered = [TextLine(Origin("", n), line) for n, line in enumerate(lines, start=1)]
        rows = _parse(numbered, Dialect(delimiter, spaced=_is_spaced(lines, delimiter)))
        return cls(delimiter, [row for row in rows if row.width])

    @property
    def width(self) -> int:
        """The commonest width above 1; 0 if no row has the delimiter."""
        widths = Counter(len(row.cells) for row in self.rows if row.cells[1:])
        return max(widths, key=widths.__getitem__, default=0)

    @property
    def consistency(self) -> float:
        width = self.width
        return sum(len(row.cells) == width for row in self.rows) / max(len(self.rows), 1)


def decide_dialect(
    path: Path, format: str, encoding: str, asked: str | None, is_name: Callable[[str], bool]
) -> Decision[Dialect]:
    """Sniff the delimiter and quoting. A known column name (`is_name`) confirms a delimiter."""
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
    reading = _describe(delimiter) + ("" if quoted else ", with quotes as ordinary characters")
    dialect = Dialect(delimiter, quoted, _is_spaced(lines, delimiter))
    return Decision("delimiter", dialect, reading, evidence)


def plausible_delimiters(
    lines: Sequence[str], format: str, is_name: Callable[[str], bool]
) -> list[Decision[str]]:
    """The delimiters that give most rows the same width, narrowed down by tie-breakers."""
    trials = [
        TrialParse.of(lines, char) for char in DELIMITERS if any(char in line for line in lines)
    ]

    def names_columns(trial: TrialParse) -> bool:
        return any(row.cells[1:] and any(map(is_name, row.cells)) for row in trial.rows[:5])

    with_header = [trial for trial in trials if names_columns(trial) and trial.consistency >= 0.25]
    if not with_header and any(is_name(line.strip('"')) for line in lines[:1]):
        return [Decision("delimiter", ONE_COLUMN, "", "the header has one name")]
    if not (trials := with_header or [trial for trial in trials if trial.consistency >= 0.5]):
        return [Decision("delimiter", ONE_COLUMN, "", "no delimiter divides most rows")]

    evidence = "it divides the header's names" if with_header else "it divides the rows evenly"
    tie_breakers: list[tuple[str, Callable[[TrialParse], bool]]] = [
        ("tabs do not occur in prose", lambda t: t.delimiter == "\t" and t.consistency > 0.8),
        ("its name says so", lambda t: t.delimiter == "\t" and format == "tsv"),
        ("only then are the quotes in place", lambda t: not any(r.error for r in t.rows[:-1])),
        ("the others are punctuation", lambda t: not is_punctuation(lines, t.delimiter)),
        ("only it divides every row alike", lambda t: t.consistency == 1),
    ]
    for reason, test in tie_breakers:
        if 0 < len(remaining := list(filter(test, trials))) < len(trials):
            trials, evidence = remaining, reason
    return [
        Decision(
            "delimiter",
            trial.delimiter,
            f"{trial.width} columns {_describe(trial.delimiter)}",
            evidence,
            f"--delimiter {'tab' if trial.delimiter == chr(9) else repr(trial.delimiter)}",
        )
        for trial in trials
    ]


def is_punctuation(lines: Sequence[str], char: str) -> bool:
    """Whether `char` is nearly always followed by a space, as punctuation in prose is."""
    text = "\n".join(lines)
    return char != "\t" and text.count(f"{char} ") > 0.9 * text.count(char)


def delimited_rows(path: Path, encoding: str, dialect: Dialect) -> Iterator[Row]:
    lines = scan_lines(path, encoding)
    first = [line for line in islice(lines, 1) if not _EXCEL_HINT.fullmatch(line.text)]
    return _parse(lines, dialect, first)


def _parse(
    lines: Iterable[TextLine], dialect: Dialect, first: Sequence[TextLine] = ()
) -> Iterator[Row]:
    """Parse rows. An unclosed quote fails only its own line, and parsing resumes at the next."""
    lines, pending, consumed = iter(lines), deque(first), list[TextLine]()

    def feed() -> Iterator[str]:
        while line := pending.popleft() if pending else next(lines, None):
            consumed.append(line)
            yield line.text + "\n"

    def start() -> Iterator[list[str]]:
        quoting = csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE
        options = {"quoting": quoting, "skipinitialspace": dialect.spaced, "strict": True}
        return csv.reader(feed(), delimiter=dialect.delimiter, **options)  # type: ignore[arg-type]

    reader = start()
    while True:
        limit = csv.field_size_limit(MAX_LINE)  # process-wide, so it is restored below
        try:
            cells = next(reader, None)
            error = next((line.error for line in consumed if line.error), None)
        except csv.Error as reason:
            pending.extendleft(reversed(consumed[1:]))
            cells, reader = consumed[0].text.split(dialect.delimiter), start()
            error = consumed[0].error
            if not error and dialect.delimiter != ONE_COLUMN:
                cause = f"A quoted cell that starts here is not closed properly ({reason})."
                remedy = 'Put quotes around the whole cell, and write a quote inside it as "".'
                error = UnclosedQuote(cause, remedy, consumed[0].origin)
        finally:
            csv.field_size_limit(limit)
        if cells is None:
            return
        yield Row(cells, consumed[0].origin, error)
        consumed.clear()


def _has_stray_quotes(path: Path, encoding: str, delimiter: str) -> bool:
    """Whether quotes are literal characters, as scripts write them in TSV files.

    Parsed as quoting, they would stay unclosed or merge lines that are separate rows.
    """
    if not any('"' in line.text for line in scan_lines(path, encoding)):
        return False
    for row in delimited_rows(path, encoding, Dialect(delimiter)):
        joined = [cell for cell in row.cells if "\n" in cell]
        holds_rows = any(delimiter in cell or delimiter == ONE_COLUMN for cell in joined)
        if holds_rows or isinstance(row.error, UnclosedQuote):
            return True
    return False


def _is_spaced(lines: Sequence[str], delimiter: str) -> bool:
    return is_punctuation(lines[:1], delimiter) and is_punctuation(lines, delimiter)


def _describe(delimiter: str) -> str:
    named = {ONE_COLUMN: "one column", "\t": "split at tabs"}
    return named.get(delimiter, f"split at {delimiter!r}")
