"""Reading labelled texts: tables, a folder per label, and three formats with a text per line."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from seqwright.shared.data.files import first_lines, is_json, read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.pairs import read_pairs
from seqwright.shared.data.sources import data_entries, data_files
from seqwright.shared.data.tables import TABLE_SUFFIXES
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.sentiment.config import SentimentData
from seqwright.tasks.sentiment.records import Labelled

_LABEL_NAMES = (
    *("label", "labels", "sentiment", "class", "category", "polarity", "target", "rating"),
    *("stars", "score", "intent", "topic", "tag", "emotion"),
)
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_TREE_LABELS = {
    "five": ("very negative", "negative", "neutral", "positive", "very positive"),
    "two": ("negative", "negative", "", "positive", "positive"),
}
_TREEBANK_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "``": '"', "''": '"'}

LineParser = Callable[[str, Origin, SentimentData], Labelled | None]


def read_labelled(path: Path, config: SentimentData, findings: Findings) -> Iterator[Labelled]:
    for example in _read(path, config, findings):
        if not example.text.strip():
            findings.warn("left out: no text", example.origin)
        elif not example.label:
            findings.warn("left out: no label", example.origin)
        else:
            yield example


def _read(path: Path, config: SentimentData, findings: Findings) -> Iterator[Labelled]:
    parse = None if path.is_dir() else _line_parser(path, config)
    if config.group_column and (parse or path.is_dir()):
        raise UserError("Only tables have groups.", "Leave out --group-column.", path)
    if path.is_dir():
        yield from _read_folders(path, config, findings)
    elif parse:
        findings.note(f"{path}: read as {_FORMATS[parse]}.")
        for origin, line in read_lines(path, config.encoding):
            with findings.catching():
                if line.strip() and (example := parse(line, origin, config)) is not None:
                    yield example
    else:
        for pair in read_pairs(path, config, _LABEL_NAMES, findings):
            yield Labelled(pair.text, pair.origin, pair.label, group=pair.group)


def _read_folders(path: Path, config: SentimentData, findings: Findings) -> Iterator[Labelled]:
    folders = [entry for entry in data_entries(path) if entry.is_dir()]
    if not folders:  # a folder of labelled files
        for file in data_files(path):
            yield from _read(file, config, findings)
    elif loose := [entry.name for entry in data_entries(path) if not entry.is_dir()]:
        findings.note(f"{path}: a folder per label; not read: {', '.join(loose)}.")
    for folder in folders:
        if folder.name == "unsup":
            findings.note(f"{folder}: left out, as IMDB keeps its unlabelled reviews there.")
            continue
        for file in data_files(folder):
            if suffix(file) in TABLE_SUFFIXES:
                cause = f"This is a table, but {folder.name!r} was taken for a label's folder."
                raise UserError(cause, "Give the table itself, or a folder of tables.", file)
            text = "\n".join(line for _, line in read_lines(file, config.encoding))
            yield Labelled(text, Origin(str(file)), folder.name.strip())


def _line_parser(path: Path, config: SentimentData) -> LineParser | None:
    """How to parse each line, unless the file is a table."""
    if suffix(path) in TABLE_SUFFIXES or is_json(path, config.encoding):
        return None
    lines = first_lines(path, config.encoding, 500)
    if _most(lines, r"\([0-4] .*\)\s*$"):
        return _parse_tree
    if _most(lines, r"(.*\s)?__label__"):
        return _parse_fasttext
    if _most(lines, r".*\t") or config.text_column or config.label_column:
        return None
    has_label_cell = any(_most(lines, f".*[{mark}]") and _few_starts(lines, mark) for mark in ",;|")
    return _parse_label_first if _few_starts(lines, None) and not has_label_cell else None


def _few_starts(lines: Sequence[str], separator: str | None) -> bool:
    """Whether what stands before the first `separator` recurs as labels do."""
    return len({line.split(separator)[0].casefold() for line in lines}) <= max(3, len(lines) / 5)


def _most(lines: Sequence[str], pattern: str) -> bool:
    return sum(bool(re.match(pattern, line)) for line in lines) > len(lines) / 2


def _parse_label_first(line: str, origin: Origin, config: SentimentData) -> Labelled:
    label, *text = line.split(maxsplit=1)
    return Labelled("".join(text), origin, label)


def _parse_fasttext(line: str, origin: Origin, config: SentimentData) -> Labelled:
    labels = set(_FASTTEXT_LABEL.findall(line))
    if len(labels) > 1:
        raise UserError("The line has several labels.", "Give each text one label.", origin)
    return Labelled(
        _FASTTEXT_LABEL.sub("", line).strip().removeprefix(", "), origin, "".join(labels)
    )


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


_FORMATS: dict[LineParser, str] = {
    _parse_label_first: "a label, a space and a text on each line",
    _parse_fasttext: "fastText lines",
    _parse_tree: "SST trees",
}
