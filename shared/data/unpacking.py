"""Reading compressed files, with a guard against decompression bombs."""

import functools
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from seqwright.shared.errors import UserError

FREE_BYTES, MAX_RATIO = 16_000_000, 200
"""A file may expand to `FREE_BYTES` plus `MAX_RATIO` times its size. Text compresses about 4:1."""


def check_size(unpacked: int, path: Path) -> None:
    if unpacked > FREE_BYTES + MAX_RATIO * path.stat().st_size:
        cause = f"It unpacks to more than the limit of {MAX_RATIO} times its size."
        raise UserError(cause, "If you trust it, give its content unpacked, or as CSV.", path)


@contextmanager
def unpacking(path: Path, opener: Any) -> Iterator[IO[bytes]]:
    """Open a compressed file with `opener`, such as `gzip.open`, after checking its size."""
    if path.is_file():
        _check_stream_size(path, opener, path.stat().st_mtime_ns)
    with path.open("rb") as compressed, opener(compressed) as stream:
        yield stream


def peekable(stream: Any) -> io.BufferedReader:
    """Wrap a stream for `peek`, without seeking it, closing it or blocking for a full buffer."""
    return io.BufferedReader(_ForwardOnlyStream(stream))


@functools.lru_cache(maxsize=64)
def _check_stream_size(path: Path, opener: Any, mtime: int) -> None:
    """Check the decompressed size up front, which is a hundred times as fast as parsing."""
    with path.open("rb") as compressed, opener(compressed) as stream:
        while stream.read(2**22):
            check_size(stream.tell(), path)


class _ForwardOnlyStream(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._stream.readinto1(buffer)
