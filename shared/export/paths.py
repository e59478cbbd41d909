"""Paths for `tf.saved_model.load`, which takes the path of the weights for a glob pattern."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_GLOB = re.compile(r"[][*?\\]")


@contextmanager
def loadable(path: Path) -> Iterator[Path]:
    """`path`, or a temporary link to it if it has a glob character.

    Escaping would not do, since the same string also opens files as it stands.
    """
    if not _GLOB.search(str(path)):
        yield path
        return
    parent = "/tmp" if _GLOB.search(tempfile.gettempdir()) else None
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        link = Path(folder, "export")
        link.symlink_to(path.absolute())
        yield link
