"""Reading and writing word2vec and GloVe files, and loading them into an embedding table."""

import hashlib
import itertools
import re
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seqwright.shared.atomic import atomic_write
from seqwright.shared.data.files import open_bytes, read_lines, suffix
from seqwright.shared.data.vocabulary import RESERVED, nfkc_casefold
from seqwright.shared.errors import Origin, UserError, quoted

VECTOR_SUFFIXES = {".txt", ".vec", ".bin"}
MAX_WIDTH, MAX_WORD_BYTES = 10_000, 1000

_HEADER = re.compile(r"\s*(\d{1,12})\s+(\d{1,12})\s*")
_FORMATS = "Give word2vec's text or binary (.bin) format, or GloVe's text."

Rows = Iterator[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class WordVectors:
    words: Sequence[str]
    """In order of decreasing frequency."""
    values: np.ndarray

    @cached_property
    def checksum(self) -> str:
        digest = hashlib.sha256("\n".join(self.words).encode())
        digest.update(np.ascontiguousarray(self.values).data)
        return digest.hexdigest()


@dataclass(frozen=True)
class WordTable:
    """An embedding matrix, and the words of its rows from RESERVED on."""

    words: Sequence[str]
    variable: Any
    init_stddev: float | None = None
    """If set, loaded vectors are centred and scaled to this standard deviation."""

    def vectors(self) -> WordVectors:
        return WordVectors(self.words, self.variable.numpy()[RESERVED:])

    def fill(self, pretrained: WordVectors) -> int:
        """Copy in each word's vector, falling back on another case. Returns how many were found."""
        exact = {word: row for row, word in enumerate(pretrained.words)}
        rows = {nfkc_casefold(word): row for word, row in reversed(exact.items())} | exact
        found = np.array(
            [rows.get(word, rows.get(nfkc_casefold(word), -1)) for word in self.words], int
        )
        values, table = pretrained.values[found[found >= 0]], self.variable.numpy()
        if self.init_stddev and len(values) > 1:
            values = values - values.mean(axis=0)
            values *= self.init_stddev / max(values.std(), 1e-12)
        table[RESERVED:][found >= 0] = values
        self.variable.assign(table)
        return len(values)


def read_vectors(path: Path) -> WordVectors:
    """Read a word2vec or GloVe file, memory-mapped. A repeated word keeps its first vector."""
    words: dict[str, None] = {}
    with tempfile.TemporaryFile() as file:
        for word, values in _binary_rows(path) if suffix(path) == ".bin" else _text_rows(path):
            if not np.isfinite(values).all():
                raise UserError(f"The vector of {quoted(word)} is not finite.", "Remove it.", path)
            if word not in words:
                words[word] = None
                file.write(values.tobytes())
        if not words:
            raise UserError("There are no vectors in it.", _FORMATS, path)
        file.flush()
        mapped = np.asarray(np.memmap(file, "<f4", "r"))
    return WordVectors(list(words), mapped.reshape(len(words), -1))


def write_vectors(path: Path, vectors: WordVectors) -> None:
    """Write word2vec's binary format if the name ends in .bin, else its text format."""
    with atomic_write(path) as draft, draft.open("wb") as file:
        file.write("{} {}\n".format(*vectors.values.shape).encode())
        for word, values in zip(vectors.words, vectors.values.astype("<f4"), strict=True):
            is_binary = suffix(path) == ".bin"
            row = values.tobytes() if is_binary else " ".join(map(str, values)).encode()
            file.write(re.sub(r"[ \t\r\n]", "_", word).encode() + b" " + row + b"\n")


def _text_rows(path: Path) -> Rows:
    lines = ((origin, line) for origin, line in read_lines(path, "utf-8") if line.strip())
    if not (first := list(itertools.islice(lines, 1))):
        return
    header, count = _HEADER.fullmatch(first[0][1]), 0
    width = int(header[2]) if header else len(_fields(first[0][1])) - 1
    for origin, line in lines if header else itertools.chain(first, lines):
        yield _text_row(_fields(line), width, origin)
        count += 1
    if header and count != int(header[1]):
        cause = f"The header promises {int(header[1]):,} vectors, and there are {count:,}."
        raise UserError(cause, "Copy the whole file again, or correct its first line.", path)


def _fields(line: str) -> list[str]:
    return list(filter(None, line.replace("\t", " ").split(" ")))


def _text_row(fields: list[str], width: int, origin: Origin) -> tuple[str, np.ndarray]:
    """Parse a row. As in GloVe, the word may have spaces, but no number after a space."""
    word = fields[: max(len(fields) - width, 1)]
    if len(fields) <= width or any(re.fullmatch(r"-?[\d.]*\d(e.*)?", part) for part in word[1:]):
        cause = f"The row has {len(fields) - 1} numbers, but the file's vectors have {width}."
        raise UserError(cause, "Give every word as many numbers.", origin)
    try:
        if width:
            return " ".join(word), np.array(fields[len(word) :], "<f4")
    except ValueError:
        pass
    raise UserError("This is not a word followed by numbers.", _FORMATS, origin)


def _binary_rows(path: Path) -> Rows:
    damaged = UserError("It is cut short, or not in word2vec's binary format.", _FORMATS, path)
    try:
        with open_bytes(path) as file:
            header = _HEADER.fullmatch(file.readline(100).decode("latin-1"))
            if not header or not 0 < int(header[2]) <= MAX_WIDTH:
                raise damaged
            for _ in range(int(header[1])):
                letters = itertools.islice(iter(lambda: file.read(1), b" "), MAX_WORD_BYTES)
                word, row = b"".join(letters).strip(b"\n"), file.read(4 * int(header[2]))
                if not 0 < len(word) < MAX_WORD_BYTES - 1 or len(row) < 4 * int(header[2]):
                    raise damaged
                # word2vec truncates long words, even inside a UTF-8 character.
                yield word.decode(errors="replace"), np.frombuffer(row, "<f4")
            if file.read(100).strip():
                raise damaged
    except (EOFError, zlib.error) as error:
        raise damaged from error
