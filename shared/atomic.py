"""Atomic writes: a crash leaves the old file or the new one, never half of one."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

DRAFT = ".draft-seqwright-"
_LOCK = ".in-use"


@contextmanager
def staging_dir(parent: Path | None = None) -> Iterator[Path]:
    """A hidden folder for unfinished work, by default among the system's temporary files.

    It is deleted when the block ends. If the process is killed first, its lock is released, and the
    next call with the same parent deletes the stale folder.
    """
    parent = parent or Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    for stale in parent.glob(f"{DRAFT}*/{_LOCK}"):
        with suppress(OSError), stale.open("r+b") as file:  # it may be in use, or someone else's
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(stale.parent)  # which refuses a link
    # The lock gets its name only once it is held, and is held until the folder is gone.
    with ExitStack() as held, tempfile.TemporaryDirectory(prefix=DRAFT, dir=parent) as folder:
        lock = Path(folder, f"{_LOCK}-soon")
        fcntl.flock(held.enter_context(lock.open("wb")), fcntl.LOCK_EX)
        lock.rename(lock.with_name(_LOCK))
        yield Path(folder)


@contextmanager
def atomic_write(path: Path, through_hard_links: bool = False) -> Iterator[Path]:
    """Yield a temporary path that atomically replaces `path` if the block succeeds.

    A symbolic link stays one, and a file that is replaced keeps its permissions. Hard links can be
    kept only by writing in place, which a crash would leave half done.
    """
    is_stream, target = is_device(path), path.resolve()
    with staging_dir(None if is_stream else target.parent) as folder:
        draft = folder / path.name  # some writers need the suffix
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
            if is_stream or (
                target.is_file() and target.stat().st_nlink > 1 and through_hard_links
            ):
                with path.open("ab" if is_stream else "wb") as file:
                    shutil.copyfileobj(written, file)
                return
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def is_device(path: Path) -> bool:
    """Whether `path` is a pipe, a device, or a file descriptor such as /dev/stdout."""
    is_descriptor = re.fullmatch(r"/dev/std\w+|/(dev|proc/\w+)/fd/\d+", str(path.absolute()))
    return path.exists() and bool(is_descriptor or not (path.is_file() or path.is_dir()))


def write_file(path: Path, content: str | bytes) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
