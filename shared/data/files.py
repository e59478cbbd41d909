"""Reading text files line by line, and JSON record by record."""

import codecs
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

from seqwright.shared.data.unpacking import unpacking
from seqwright.shared.errors import Origin, UserError

STDIN = Path("-")
JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
MAX_LINE = 100_000_000
"""Characters in a line. A JSON export is often one line."""
MAX_NESTING = 100

NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def suffix(path: Path) -> str:
    """The extension that tells the format: `.csv` for `Reviews.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_lines(
    path: Path, encoding: str, newline: str | None = None
) -> Iterator[tuple[Origin, str]]:
    """Lines without their ends. Unlike `str.splitlines`, this leaves U+0085 and U+2028 alone.

    `newline` is as for `open`.
    """
    name = "standard input" if path == STDIN else str(path)
    try:
        with open_bytes(path) as file:
            yield from decode_lines(file, name, encoding, newline)
    except (OSError, EOFError, zlib.error) as error:
        cause = f"It cannot be read: {getattr(error, 'strerror', None) or error}."
        raise UserError(cause, "Give the path of a whole, readable file.", path) from error


def decode_lines(
    file: IO[bytes], name: str, encoding: str, newline: str | None = None
) -> Iterator[tuple[Origin, str]]:
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError as error:
        remedy = "Give --encoding a name such as utf-8, cp1252 or utf-16."
        raise UserError(f"There is no text encoding {encoding!r}.", remedy) from error
    number = 0
    with io.TextIOWrapper(file, encoding, errors="surrogateescape", newline=newline) as text:
        try:
            while line := text.readline(MAX_LINE + 1):
                number += 1
                if NOT_TEXT.search(line):
                    raise _undecodable(encoding, Origin(name, number), has_nul="\0" in line)
                if len(line) > MAX_LINE:
                    cause = f"The line is longer than the limit of {MAX_LINE:,} characters."
                    raise UserError(cause, "Break it up.", Origin(name, number))
                yield Origin(name, number), line.removesuffix("\n").removeprefix("\ufeff")
        except UnicodeError as error:
            raise _undecodable(encoding, Origin(name, number + 1)) from error


def first_lines(path: Path, encoding: str, count: int) -> list[str]:
    """The first lines that are not blank, to tell a file's format by."""
    if path == STDIN or path.is_fifo():
        raise UserError("This must be read twice, which a pipe cannot.", "Save it as a file.", path)
    lines = list(islice((line for _, line in read_lines(path, encoding) if line.strip()), count))
    if not lines:
        raise UserError("The file is empty.", "Give a file with examples in it.", path)
    return lines


def is_json(path: Path, encoding: str) -> bool:
    if suffix(path) in JSON_SUFFIXES:
        return True
    return bool(re.match(r'\s*\[?\s*\{\s*"[^"]*"\s*:', "".join(first_lines(path, encoding, 3))))


def read_records(path: Path, encoding: str) -> Iterator[tuple[Origin, dict[str, Any]]]:
    """The objects of a JSON Lines file, or of a file that is one JSON array."""
    lines = read_lines(path, encoding)
    if first_lines(path, encoding, 1)[0].lstrip().startswith("["):
        values = _array_items("\n".join(line for _, line in lines), str(path))
    else:
        values = ((origin, _parse(line, origin)) for origin, line in lines if line.strip())
    for origin, value in values:
        if not isinstance(value, dict):
            raise UserError("This is not a JSON object.", 'Write {"text": ...}.', origin)
        yield origin, value


def read_json(path: Path, encoding: str) -> Any:
    """A file that is one JSON document."""
    text = "\n".join(line for _, line in read_lines(path, encoding))
    return _parse(text, Origin(str(path), 1))


def _array_items(text: str, file: str) -> Iterator[tuple[Origin, Any]]:
    items = _parse(text, Origin(file, 1))
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    line, counted, end = 1, 0, text.index("[") + 1
    for item in items:  # walk the text once more, only to learn each item's line
        start = cast(re.Match[str], gap.match(text, end)).end()
        line, counted = line + text.count("\n", counted, start), start
        end = decoder.raw_decode(text, start)[1]
        yield Origin(file, line), item


def _parse(text: str, origin: Origin) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False).encode()  # fails on half of a surrogate pair
    except json.JSONDecodeError as error:
        where = Origin(origin.file, origin.line + error.lineno - 1)
        remedy = "Write one whole object on each line, or one array of objects."
        raise UserError(f"This is not JSON: {error.msg}.", remedy, where) from error
    except ValueError as error:
        raise UserError(f"This JSON cannot be read: {error}.", "Correct it.", origin) from error
    except RecursionError as error:
        raise _too_deep(origin) from error
    if text.count("[") + text.count("{") > MAX_NESTING and _depth(value) > MAX_NESTING:
        raise _too_deep(origin)
    return value


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    if path == STDIN:
        yield sys.stdin.buffer
    else:
        with (
            unpacking(path, gzip.open) if path.suffix.lower() == ".gz" else path.open("rb") as file
        ):
            yield file


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [x.values() if isinstance(x, dict) else x for x in level if _nests(x)]:
        depth, level = depth + 1, [item for items in level for item in items]
    return depth


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list)


def _too_deep(origin: Origin) -> UserError:
    cause = f"This JSON is nested deeper than the limit of {MAX_NESTING} levels."
    return UserError(cause, "Write a flat object for each example.", origin)


def _undecodable(encoding: str, origin: Origin, has_nul: bool = False) -> UserError:
    if has_nul:
        remedy = "If the file is UTF-16, give --encoding utf-16. Otherwise remove them."
        return UserError("The line has NUL bytes, which text does not.", remedy, origin)
    remedy = "Name the file's encoding, as in --encoding cp1252 or --encoding utf-16."
    return UserError(f"The bytes are not {encoding} text.", remedy, origin)
