"""Tables in which each row is a text and its right answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from seqwright.shared.config import TableConfig
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import Origin

TEXT_NAMES = (
    *("text", "review", "review text", "reviewtext", "review body", "sentence", "comment"),
    *("comment text", "content", "body", "message", "tweet", "description", "feedback", "input"),
)


@dataclass(frozen=True)
class Pair:
    text: str
    label: str
    """Without surrounding spaces, and possibly empty."""
    origin: Origin
    group: str | None = None


def read_pairs(
    path: Path,
    config: TableConfig,
    label_names: Sequence[str],
    findings: Findings,
    label_pattern: str | None = None,
) -> Iterator[Pair]:
    """The label column is the one asked for, or has one of `label_names`, or fits the pattern."""
    asked = [config.text_column, config.label_column, config.group_column]
    table = Table(path, config.encoding, asked, [*TEXT_NAMES, *label_names])
    if not table.sample:
        return
    text, label = _choose_columns(table, config, label_names, label_pattern)
    group = table.find("--group-column", config.group_column)
    findings.note(table.use(text=text, label=label))
    for row in table.filled_rows(findings):
        key = None if group is None else row[group].strip()
        yield Pair(row[text], row[label].strip(), row.origin, key or None)


def _choose_columns(
    table: Table, config: TableConfig, names: Sequence[str], pattern: str | None
) -> tuple[int, int]:
    text = table.find("--text-column", config.text_column, TEXT_NAMES)
    label = table.find("--label-column", config.label_column, names)
    group = table.find("--group-column", config.group_column)
    free = [column for column in table.filled_columns() if column not in (text, label, group)]
    if label is None and pattern:
        fitting = [column for column in free if _mostly_fits(table, column, pattern)]
        label = free.pop(free.index(fitting[0])) if len(fitting) == 1 else None
    if text is None and label is None and len(free) == 2:
        label, text = sorted(free, key=lambda column: _variety(table, column))
    elif text is None and len(free) == 1:
        text = free[0]
    elif label is None and len(free) == 1:
        label = free[0]
    if text is None or label is None or text == label:
        cause = "It is not clear which columns hold the text and the label."
        raise table.ask_for("--text-column and --label-column", cause)
    return text, label


def _mostly_fits(table: Table, column: int, pattern: str) -> bool:
    values = [row[column].strip() for row in table.sample if row[column].strip()]
    return sum(bool(re.match(pattern, value)) for value in values) > 0.8 * len(values)


def _variety(table: Table, column: int) -> tuple[int, int]:
    """Labels come in fewer lengths than texts, and are shorter."""
    sizes = [len(row[column].strip()) for row in table.sample]
    return len(set(sizes)), sum(sizes)
