"""Reading packed files, and refusing those that are made to swell."""

import functools
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from seqwright.shared.errors import UserError

FREE_BYTES, MAX_RATIO = 16_000_000, 200
"""A file may unpack to this much, plus this many times its own size. Text packs about 4 to 1."""


def require_modest(unpacked: int, path: Path) -> None:
    if unpacked > FREE_BYTES + MAX_RATIO * path.stat().st_size:
        cause = f"It unpacks to more than the limit of {MAX_RATIO} times its size."
        raise UserError(cause, "If you trust it, give its content unpacked, or as CSV.", path)


@contextmanager
def unpacking(path: Path, opener: Any) -> Iterator[IO[bytes]]:
    """The content of a file that `opener`, such as `gzip.open`, unpacks."""
    if path.is_file():
        _measure(path, opener, path.stat().st_mtime_ns)
    with path.open("rb") as packed, opener(packed) as stream:
        yield stream


def peekable(stream: Any) -> io.BufferedReader:
    """A buffer over a stream, which is never sought or closed, nor waited on for a full buffer."""
    return io.BufferedReader(_Forwards(stream))


@functools.lru_cache(maxsize=64)
def _measure(path: Path, opener: Any, version: int) -> None:
    """Unpacking is a hundred times as fast as parsing, so the whole size is learnt first."""
    with path.open("rb") as packed, opener(packed) as stream:
        while stream.read(2**22):
            require_modest(stream.tell(), path)


class _Forwards(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._stream.readinto1(buffer)
