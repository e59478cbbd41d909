"""Reading tables in which each row is a text and its gold labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seqwright.shared.config.sections import TableConfig
from seqwright.shared.data.annotations import SPANS, flattened
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.headers import normalise_name
from seqwright.shared.data.opening import TableHints, open_tables
from seqwright.shared.data.records import Source
from seqwright.shared.data.rows import Row
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import Origin

TEXT_NAMES = (
    *("text", "review", "review text", "reviewtext", "review body", "sentence", "comment"),
    *("comment text", "content", "body", "message", "tweet", "description", "feedback", "input"),
)
_YES, _NO = {"1", "1.0", "true", "yes", "x"}, {"", "0", "0.0", "false", "no"}


@dataclass(frozen=True)
class LabelledRow:
    text: str
    labels: tuple[str, ...] | None
    """The stripped labels. None for an empty cell, and () for an empty list."""
    origin: Origin
    group: str | None = None


def read_pairs(
    source: Source,
    config: TableConfig,
    label_names: Sequence[str],
    findings: Findings,
    label_pattern: str | None = None,
    separator: str | None = None,
) -> Iterator[LabelledRow]:
    """Yield labelled rows. The label column is chosen by option, `label_names` or pattern."""
    asked = [*config.text_column, *config.label_column, config.group_column]
    expected = TableHints([*TEXT_NAMES, *label_names], asked, reshape=flattened)
    for table in open_tables(source, config, findings, expected):
        if not table.sample:
            continue
        group = table.find("--group-column", config.group_column)
        texts, labels = _choose_columns(table, config, group, label_names, label_pattern)
        multi_hot = len(labels) > 1 and all(
            value.casefold() in _YES | _NO for column in labels for value in table.values(column)
        )
        for row in table.examples():
            key = None if group is None else row[group].strip() or None
            found = (
                _flags(table, row, labels) if multi_hot else _labels(table, row, labels, separator)
            )
            yield LabelledRow(joined_text(row, texts), found, row.origin, key)


def joined_text(row: Row, columns: Sequence[int]) -> str:
    """Join text columns, such as a subject and a body, with newlines."""
    if len(columns) == 1:
        return row[columns[0]]
    return "\n".join(row[column] for column in columns if row[column].strip())


def _flags(table: Table, row: Row, columns: Sequence[int]) -> tuple[str, ...]:
    return tuple(table.names[c] for c in columns if row[c].strip().casefold() not in _NO)


def _labels(
    table: Table, row: Row, columns: Sequence[int], separator: str | None
) -> tuple[str, ...] | None:
    if not separator and not any(row[column].strip() for column in columns):
        return None
    cells = [text for column in columns for text in table.texts_in(row, column)]
    parts = [part for cell in cells for part in cell.split(separator)] if separator else cells
    return tuple(filter(None, map(str.strip, parts)))


def _choose_columns(
    table: Table, config: TableConfig, group: int | None, names: Sequence[str], pattern: str | None
) -> tuple[list[int], list[int]]:
    texts = table.find_all("--text-column", config.text_column, TEXT_NAMES)
    marked = {name for row in table.sample if row.record for name in row.record.answers}
    names = ["", *map(normalise_name, marked)] if marked else names  # none wins over the others
    labels = table.find_all("--label-column", config.label_column, names)
    if config.text_column and not config.label_column:  # what is asked for wins over a name
        labels = [column for column in labels if column not in texts]
    elif config.label_column and not config.text_column:
        texts = [column for column in texts if column not in labels]
    evidence = "by name" if texts and labels else "no other column is left"
    free = [c for c in table.free_columns(group, *texts, *labels) if table.names[c] != SPANS]
    if not labels and pattern:
        labels = [column for column in free if _mostly_matches(table, column, pattern)]
        labels = labels if len(labels) == 1 else []
        free, evidence = [column for column in free if column not in labels], "by their values"
    if not texts and not labels and len(free) == 2:
        labels, texts = ([column] for column in sorted(free, key=lambda c: _diversity(table, c)))
        evidence = "labels recur more than texts"
    elif len(free) == 1 and (texts or labels):
        texts, labels = texts or free, labels or free
    if not texts or not labels or {*texts} & {*labels}:
        cause = "It is not clear which columns hold the text and the label."
        raise table.column_error("--text-column and --label-column", cause)
    table.use({"text": texts, "label": labels, "group": [group]}, evidence)
    table.report_unused(group, *texts, *labels)
    return texts, labels


def _mostly_matches(table: Table, column: int, pattern: str) -> bool:
    values = table.values(column)
    return sum(bool(re.match(pattern, value)) for value in values) > 0.8 * len(values)


def _diversity(table: Table, column: int) -> tuple[int, ...]:
    """A sort key that puts label columns first: by distinct values, distinct lengths, then size."""
    values = table.values(column)
    recurs = len({*values}) <= len(values) / 2
    lengths = list(map(len, values))
    return len({*values}) if recurs else len(table.sample), len({*lengths}), sum(lengths)
