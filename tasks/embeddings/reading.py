"""Reading a corpus from files, folders and archives, and analogy and similarity test sets."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from seqwright.shared.config.sections import DataConfig
from seqwright.shared.data.archives import is_archive, read_members
from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.examples import Split
from seqwright.shared.data.files import read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import (
    PROSE,
    TABLE_SUFFIXES,
    each_file,
    format_of,
    is_table,
    refuse_other_kind,
)
from seqwright.shared.data.headers import normalise_name
from seqwright.shared.data.opening import TableHints, open_tables
from seqwright.shared.data.pairs import TEXT_NAMES
from seqwright.shared.data.passages import passages_of, text_lines
from seqwright.shared.data.records import Records, Source
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import Origin, UserError, quoted
from seqwright.tasks.embeddings.records import Item

Lines = Iterable[tuple[Origin, str]]

HELD_OUT_PASSAGES = 200
"""Approximate size of a dev or test split taken from a corpus; at most a tenth of it."""

_NUMBER = r"-?\d+([.,]\d+)?([eE][-+]?\d\d?)?"
_RATING_NAMES = ("simlex999", "similarity", "score", "rating", "sim", "human (mean)", "mean")


def read_items(source: Source, config: DataConfig, findings: Findings) -> Iterator[Item]:
    if config.group_column:
        raise UserError(
            "Plain text has no groups.", "Leave out --group-column.", Origin(str(source))
        )
    for file in each_file(source, config, findings, (*PROSE, "an archive")):
        if isinstance(file, Records):
            has_ratings = any(
                normalise_name(key) in _RATING_NAMES for row in file.rows for key in row
            )
            if has_ratings and not any(normalise_name(key) in TEXT_NAMES for key in file.rows[0]):
                yield from _rated_tables(file, config, findings)
            else:
                yield from _passages(text_lines(file, config, findings))
        elif is_archive(file):
            findings.decide(file, format_of("text", "by its name", "an archive of texts"))
            for lines in read_members(file, config.encoding, findings):
                yield from _passages(lines)
        else:
            yield from _read_file(file, source, config, findings)


def _read_file(
    path: Path, source: Source, config: DataConfig, findings: Findings
) -> Iterator[Item]:
    lines = read_lines(path, config.encoding)
    if config.format:
        format = format_of(config.format, "--format")
    elif suffix(path) in TABLE_SUFFIXES:
        format = format_of(TABLE_SUFFIXES[suffix(path)], "by its name")
    else:
        refuse_other_kind(path, PROSE)
        format = decide(_plausible_formats(_first_lines(read_lines(path, config.encoding))), path)
    if is_table(format):
        yield from _rated_tables(path, config, findings)
    elif format.value == "text":
        findings.decide(source, format)
        yield from _passages(lines)
    else:
        findings.decide(path, format)
        read = _analogies if format.value == "analogies" else _rated_lines
        yield from read(lines, path.name, findings)


def _plausible_formats(top: Sequence[str]) -> list[Decision[str]]:
    if _mostly_match(top, rf"[^\t]+\t[^\t]+\t(.*\t)?{_NUMBER}"):
        return [format_of("tsv", "by its tabs")]
    if _mostly_match(top, rf"\S+\s+\S+\s+{_NUMBER}"):
        return [format_of("ratings", "by its lines", "pairs of words with a rating")]
    text = format_of("text", "", "running text")
    if not _mostly_match(top, r":.*|[^\s.,]+(\s+[^\s.,]+){3}"):
        return [text]
    analogies = format_of("analogies", "each line has four words")
    pairs = Counter(tuple(line.split()[half : half + 2]) for line in top for half in (0, 2))
    is_clear = any(line.startswith(":") for line in top) or len(pairs) <= len(top) or len(top) < 50
    return [analogies] if is_clear else [analogies, text]


def split_corpus(items: Split[Item], missing: Sequence[str]) -> Iterator[tuple[str, Item]]:
    """Split by content hash, holding out about `HELD_OUT_PASSAGES` passages per split."""
    fraction = min(0.1, HELD_OUT_PASSAGES / len(items))
    for item in items:
        uniform = fingerprint(item.text) / 2**64
        split = "test" if uniform < fraction else "dev" if uniform > 1 - fraction else "train"
        yield (split if split in missing else "train"), item


def _first_lines(lines: Lines) -> list[str]:
    return list(itertools.islice(filter(None, (line.strip() for _, line in lines)), 200))


def _mostly_match(lines: Sequence[str], pattern: str) -> bool:
    fitting = sum(len(line) < 300 and bool(re.fullmatch(pattern, line)) for line in lines)
    return fitting > 0.7 * len(lines)


def _passages(lines: Lines) -> Iterator[Item]:
    return (Item(text, origin) for origin, text in passages_of(lines) if text.strip())


def _analogies(lines: Lines, section: str, findings: Findings) -> Iterator[Item]:
    for origin, line in lines:
        if line.lstrip().startswith(":"):
            section = line.strip(": \t")
        elif len(line.split()) == 4:
            yield Item(" ".join(line.lower().split()), origin, "analogy", section)
        elif line.strip():
            remedy = "Write four words on each line, as in: man king woman queen."
            findings.fail(UserError("This is no analogy, unlike most lines.", remedy, origin))


def _rated_lines(lines: Lines, name: str, findings: Findings) -> Iterator[Item]:
    rows = ((origin, line.split()) for origin, line in lines if line.strip()[:1] not in "#")
    for number, (origin, cells) in enumerate(rows):
        if number or re.fullmatch(_NUMBER, cells[-1]):  # else it is a header
            with findings.catching():
                yield _rated(cells[:-1], cells[-1], origin, name)


def _rated_tables(source: Source, config: DataConfig, findings: Findings) -> Iterator[Item]:
    for table in open_tables(source, config, findings, TableHints(_RATING_NAMES)):
        yield from _rated_table(table, findings)


def _rated_table(table: Table, findings: Findings) -> Iterator[Item]:
    rows = [row for row in table.sample if not row[0].startswith("#")]
    numeric = [
        column
        for column in table.free_columns()
        if _mostly_match([row[column].strip() for row in rows], _NUMBER)
    ]
    words = [column for column in table.free_columns() if column not in numeric][:2]
    ratings = [column for column in numeric if normalise_name(table.names[column]) in _RATING_NAMES]
    ratings += [column for column in numeric if words and column > words[-1]]
    if len(words) < 2 or not ratings:
        remedy = "Save a corpus as .txt. A table needs two columns of words, then a rating."
        raise UserError(
            "This table is not a list of rated pairs of words.", remedy, Origin(table.place)
        )
    table.use({"words": words, "rating": ratings[:1]}, "by their values")
    for row in table.examples():
        if not row[0].startswith("#"):
            with findings.catching():
                pair = [row[column] for column in words]
                yield _rated(pair, row[ratings[0]].strip(), row.origin, table.source.name)


def _rated(pair: Sequence[str], rating: str, origin: Origin, name: str) -> Item:
    words = ["_".join(word.lower().split()) for word in pair]
    if len(words) != 2 or not all(words) or not re.fullmatch(_NUMBER, rating):
        cause = f"{quoted(' '.join([*pair, rating]))} is not two words and a rating."
        raise UserError(cause, "Write lines such as: cup mug 8.5", origin)
    return Item(" ".join(words), origin, "similarity", name, float(rating.replace(",", ".")))
