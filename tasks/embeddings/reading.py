"""Reading a corpus from files, folders and archives, and the two kinds of question."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from seqwright.shared.config import DataConfig
from seqwright.shared.data.archives import is_archive, read_members
from seqwright.shared.data.examples import Split
from seqwright.shared.data.files import read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.passages import passages_of
from seqwright.shared.data.sources import data_files
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.data.tables import TABLE_SUFFIXES, Table, plain_name
from seqwright.shared.errors import Origin, UserError, quoted
from seqwright.tasks.embeddings.records import Item

Lines = Iterable[tuple[Origin, str]]

HELD_OUT = 200
"""About this many passages make a split that is cut from a corpus, but at most a tenth."""

_NUMBER = r"-?\d+([.,]\d+)?([eE][-+]?\d\d?)?"
_RATING_NAMES = ("simlex999", "similarity", "score", "rating", "sim", "human (mean)", "mean")


def read_items(path: Path, config: DataConfig, findings: Findings) -> Iterator[Item]:
    if config.group_column:
        raise UserError("Plain text has no groups.", "Leave out --group-column.", path)
    for file in data_files(path) if path.is_dir() else [path]:
        if is_archive(file):
            findings.note(f"{file}: read as an archive of texts.")
            for lines in read_members(file, config.encoding):
                yield from _passages(lines)
            continue
        lines = read_lines(file, config.encoding)
        top = [] if suffix(file) in TABLE_SUFFIXES else _top(lines)
        if suffix(file) in TABLE_SUFFIXES or _most(top, rf"[^\t]+\t[^\t]+\t(.*\t)?{_NUMBER}"):
            yield from _rated_table(file, config, findings)
        elif _most(top, rf"\S+\s+\S+\s+{_NUMBER}"):
            findings.note(f"{file}: read as pairs of words with a rating.")
            yield from _rated_lines(read_lines(file, config.encoding), file.name, findings)
        elif _most(top, r":.*|[^\s.,]+(\s+[^\s.,]+){3}"):
            findings.note(f"{file}: read as analogies.")
            yield from _analogies(read_lines(file, config.encoding), file.name, findings)
        else:
            findings.note(f"{path}: read as running text.")
            yield from _passages(read_lines(file, config.encoding))


def cut_sparingly(items: Split[Item], missing: Sequence[str]) -> Iterator[tuple[str, Item]]:
    """By hash, as for any task, but a large corpus gives up far less than a tenth."""
    share = min(0.1, HELD_OUT / len(items))
    for item in items:
        place = fingerprint(item.text) / 2**64
        split = "test" if place < share else "dev" if place > 1 - share else "train"
        yield (split if split in missing else "train"), item


def _top(lines: Lines) -> list[str]:
    return list(itertools.islice(filter(None, (line.strip() for _, line in lines)), 200))


def _most(lines: Sequence[str], pattern: str) -> bool:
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


def _rated_table(path: Path, config: DataConfig, findings: Findings) -> Iterator[Item]:
    table = Table(path, config.encoding, [], _RATING_NAMES)
    rows = [row for row in table.sample if not row[0].startswith("#")]
    numeric = [
        column
        for column in table.filled_columns()
        if _most([row[column].strip() for row in rows], _NUMBER)
    ]
    words = [column for column in table.filled_columns() if column not in numeric][:2]
    ratings = [column for column in numeric if plain_name(table.name(column)) in _RATING_NAMES]
    ratings += [column for column in numeric if words and column > words[-1]]
    if len(words) < 2 or not ratings:
        remedy = "Save a corpus as .txt. A table needs two columns of words, then a rating."
        raise UserError("This table is not a list of rated pairs of words.", remedy, path)
    findings.note(table.use(word=words[0], other=words[1], rating=ratings[0]))
    for row in table.filled_rows(findings):
        if not row[0].startswith("#"):
            with findings.catching():
                pair = [row[column] for column in words]
                yield _rated(pair, row[ratings[0]].strip(), row.origin, path.name)


def _rated(pair: Sequence[str], rating: str, origin: Origin, name: str) -> Item:
    words = ["_".join(word.lower().split()) for word in pair]
    if len(words) != 2 or not all(words) or not re.fullmatch(_NUMBER, rating):
        cause = f"{quoted(' '.join([*pair, rating]))} is not two words and a rating."
        raise UserError(cause, "Write lines such as: cup mug 8.5", origin)
    return Item(" ".join(words), origin, "similarity", name, float(rating.replace(",", ".")))
