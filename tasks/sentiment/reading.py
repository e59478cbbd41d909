"""Reading labelled texts: tables, a folder per label, and three formats with a text per line."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.delimited import DELIMITERS, SAMPLE_LINES, TrialParse, is_punctuation
from seqwright.shared.data.files import first_lines, read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import (
    PROSE,
    TABLE_SUFFIXES,
    each_file,
    format_of,
    known_format,
)
from seqwright.shared.data.pairs import LabelledRow, read_pairs
from seqwright.shared.data.records import Source
from seqwright.shared.data.sources import data_entries, data_files
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.sentiment.config import SentimentData
from seqwright.tasks.sentiment.records import Labelled, joined_labels, label_key

_LABEL_NAMES = (
    *("label", "labels", "sentiment", "class", "category", "polarity", "target", "rating"),
    *("stars", "score", "intent", "topic", "tag", "emotion", "cats", "intents", "tags"),
)
_FASTTEXT_LABEL = re.compile(r"(?<![^\s,;|])__label__([^\s,;|]+) ?[,;|]?")
_TREE_LABELS = {
    "five": ("very negative", "negative", "neutral", "positive", "very positive"),
    "two": ("negative", "negative", "", "positive", "positive"),
}
_TREEBANK_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "``": '"', "''": '"'}


class LineFormat(NamedTuple):
    description: str
    parse: Callable[[str, Origin, SentimentData], LabelledRow | Labelled | None]


def read_labelled(source: Source, config: SentimentData, findings: Findings) -> Iterator[Labelled]:
    for example in _as_examples(_read(source, config, findings)):
        if not example.text.strip():
            findings.warn("left out: no text", example.origin)
        elif not example.label:
            findings.warn("left out: no label", example.origin)
        else:
            yield example


def _as_examples(entries: Iterable[LabelledRow | Labelled]) -> Iterator[Labelled]:
    """An empty list is a row that has no label yet, unless some text has two."""
    with_empty_list, has_several = [], False
    for entry in entries:
        if isinstance(entry, Labelled):
            yield entry
        elif entry.labels == ():
            with_empty_list.append(entry)
        else:
            labels = tuple(sorted({label_key(x): x for x in entry.labels or ()}.values()))
            has_several |= len(labels) > 1
            label, label_set = (
                joined_labels(labels) if labels else "",
                labels if labels[1:] else None,
            )
            yield Labelled(entry.text, entry.origin, label, (), label_set, group=entry.group)
    for pair in with_empty_list:
        label = joined_labels(()) if has_several else ""
        yield Labelled(pair.text, pair.origin, label, label_set=(), group=pair.group)


def _read(
    source: Source, config: SentimentData, findings: Findings
) -> Iterator[LabelledRow | Labelled]:
    if isinstance(source, Path) and source.is_dir() and _has_label_folders(source, config):
        _require_no_groups(source, config)
        yield from _read_folders(source, config, findings)
        return
    for file in each_file(source, config, findings):
        format = known_format(file, config)
        if format is None and isinstance(file, Path):
            format = decide(_plausible_formats(file, config), file)
        if format and isinstance(file, Path) and format.value in _LINE_FORMATS:
            findings.decide(file, format)
            yield from _read_lines(file, _LINE_FORMATS[format.value], config, findings)
        else:
            separator = config.label_separator
            yield from read_pairs(file, config, _LABEL_NAMES, findings, separator=separator)


def _read_lines(
    path: Path, format: LineFormat, config: SentimentData, findings: Findings
) -> Iterator[LabelledRow | Labelled]:
    _require_no_groups(path, config)
    for origin, line in read_lines(path, config.encoding):
        with findings.catching():
            if line.strip() and (entry := format.parse(line, origin, config)) is not None:
                yield entry


def _require_no_groups(path: Path, config: SentimentData) -> None:
    if config.group_column:
        raise UserError("Only tables have groups.", "Leave out --group-column.", path)


def _has_label_folders(path: Path, config: SentimentData) -> bool:
    """Folders that hold tables merely sort them."""
    inner = [file for entry in data_entries(path) if entry.is_dir() for file in data_files(entry)]
    are_tables = all(suffix(file) in TABLE_SUFFIXES for file in inner)
    return config.format == "folders" or not (config.format or are_tables)


def _read_folders(path: Path, config: SentimentData, findings: Findings) -> Iterator[Labelled]:
    findings.decide(path, format_of("folders", "", "a folder for each label"))
    for folder in data_entries(path):
        if not folder.is_dir():
            findings.unused(path, "files outside the labels' folders", folder.name)
        elif folder.name == "unsup":
            findings.unused(path, "the folder of IMDB's unlabelled reviews", folder.name)
        else:
            for file in each_file(folder, config, findings, PROSE):
                assert isinstance(file, Path)
                if suffix(file) in TABLE_SUFFIXES:
                    cause = f"This is a table, but {folder.name!r} was taken for a label's folder."
                    raise UserError(cause, "Give the table itself, or a folder of tables.", file)
                text = "\n".join(line for _, line in read_lines(file, config.encoding))
                yield Labelled(text, Origin(str(file)), folder.name.strip())


def _plausible_formats(path: Path, config: SentimentData) -> list[Decision[str]]:
    """Of a file whose name does not tell."""
    lines = first_lines(path, config.encoding, SAMPLE_LINES)
    if _most(lines, r"\([0-4] .*\)\s*$"):
        return [_line_format("trees", "by its brackets")]
    if sum("__label__" in line for line in lines) > len(lines) / 10:
        return [_line_format("fasttext", "it has __label__")]
    table = format_of("csv", "", "a table")
    has_table_options = config.text_column or config.label_column or config.delimiter
    if has_table_options or config.header or _most(lines, r".*\t"):
        return [table]
    if not _recur([line.split()[0] for line in lines]):
        return [table]
    label_first = _line_format("label-first", "the first words recur")
    marks = [mark for mark in DELIMITERS if _cuts_off_labels(TrialParse.of(lines, mark))]
    if not marks:
        return [label_first]
    if not all(is_punctuation(lines, mark) for mark in marks):
        return [table]
    is_after_first_word = any(_most(lines, rf"\S+[{mark}] ") for mark in marks)
    return [table] if is_after_first_word else [table, label_first]


def _line_format(name: str, evidence: str) -> Decision[str]:
    return format_of(name, evidence, _LINE_FORMATS[name].description)


def _cuts_off_labels(trial: TrialParse) -> bool:
    """Whether nearly every line has the delimiter, with a label before or after it."""
    rows = [row.cells for row in trial.rows if row.cells[1:]]
    ends = [[cells[end] for cells in rows] for end in (0, -1)]
    has_labels = any(_recur(column) and len({*column}) > 1 for column in ends)
    return len(rows) > 0.8 * len(trial.rows) and has_labels


def _recur(values: Sequence[str]) -> bool:
    return len({value.strip().casefold() for value in values}) <= max(3, len(values) / 5)


def _most(lines: Sequence[str], pattern: str) -> bool:
    return sum(bool(re.match(pattern, line)) for line in lines) > len(lines) / 2


def _parse_label_first(line: str, origin: Origin, config: SentimentData) -> Labelled:
    label, *text = line.split(maxsplit=1)
    return Labelled("".join(text), origin, label)


def _parse_fasttext(line: str, origin: Origin, config: SentimentData) -> LabelledRow:
    if re.fullmatch(r'"(__label__| )([^"]|"")*"', line):  # doccano quotes a line with a comma
        line = line[1:-1].replace('""', '"')
    labels = tuple(_FASTTEXT_LABEL.findall(line)) or None
    text = _FASTTEXT_LABEL.sub("", line).partition(" __comment__")[0]
    return LabelledRow(text.strip(), labels, origin)


def _parse_tree(line: str, origin: Origin, config: SentimentData) -> Labelled | None:
    """A tree such as `(3 (2 A) (4 treat))`; None for a neutral one among two classes."""
    names = _TREE_LABELS[config.tree_labels]
    words: list[str] = []
    opened: list[tuple[int, str]] = []  # each open bracket's first word and label
    phrases: list[tuple[str, str]] = []
    for piece in re.findall(r"\([0-4] |[()]|[^() ]+", line.strip()):
        if len(piece) == 3 and piece[0] == "(" and (opened or not phrases):
            opened.append((len(words), names[int(piece[1])]))
        elif piece == ")" and opened:
            start, label = opened.pop()
            phrases.append((" ".join(words[start:]), label))
        elif piece[0] != "(" and opened:
            words.append(_TREEBANK_ESCAPES.get(piece, piece.replace("\\", "")))
        else:
            phrases.clear()
            break
    if opened or not phrases:
        remedy = "Write one tree a line, with a label from 0 to 4 after each opening bracket."
        raise UserError("The brackets do not make one tree.", remedy, origin)
    text, label = phrases.pop()
    labelled = tuple(phrase for phrase in phrases if all(phrase))
    return Labelled(text, origin, label, labelled) if label else None


_LINE_FORMATS = {
    "label-first": LineFormat("a label, a space and a text on each line", _parse_label_first),
    "fasttext": LineFormat("fastText lines", _parse_fasttext),
    "trees": LineFormat("SST trees", _parse_tree),
}
