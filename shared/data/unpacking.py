"""Reading packed files, and refusing those that are made to swell."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from seqwright.shared.errors import UserError

FREE_BYTES, MAX_RATIO = 16_000_000, 200
"""A file may unpack to this much, plus this many times its own size. Text packs about 4 to 1."""


def require_modest(unpacked: int, packed: int, path: Path) -> None:
    if unpacked > FREE_BYTES + MAX_RATIO * packed:
        cause = f"It unpacks to more than the limit of {MAX_RATIO} times its size."
        raise UserError(cause, "If you trust it, give its content unpacked, or as CSV.", path)


@contextmanager
def unpacking(path: Path, opener: Any) -> Iterator[IO[bytes]]:
    """The content of a file that `opener`, such as `gzip.open`, unpacks.

    The buffer exceeds the free bytes, so a bomb is refused before a line of it is parsed.
    """
    with path.open("rb") as packed, opener(packed) as stream:
        yield io.BufferedReader(_Metered(stream, packed, path), 2 * FREE_BYTES)


class Forwards(io.RawIOBase):
    """A stream that makes no claim to be able to seek."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._stream.readinto(buffer)


class _Metered(Forwards):
    def __init__(self, stream: Any, packed: IO[bytes], path: Path) -> None:
        super().__init__(stream)
        self._packed, self._path = packed, path

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer)
        require_modest(self._stream.tell(), self._packed.tell(), self._path)
        return count
