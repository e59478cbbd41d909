"""The one error type for a user's mistakes, and the place in a file that it points to."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    """A file and a line in it, counted from 1. Line 0 stands for the whole file."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}" if self.line else self.file

    @property
    def brief(self) -> str:
        """The file name and line without the folders, for a report that may be shared."""
        return str(Origin(Path(self.file).name, self.line))


class UserError(Exception):
    """Something the user can put right. The command line prints it without a traceback."""

    def __init__(self, cause: str, remedy: str = "", where: Origin | Path | None = None) -> None:
        super().__init__(cause, remedy, where)
        self.cause, self.remedy, self.where = cause, remedy, where

    def __str__(self) -> str:
        place = f"{self.where}: " if self.where else ""
        return f"{place}{self.cause} {self.remedy}".strip()


def require_attributes(owner: object, *names: str) -> None:
    """Fail if a library has lost a private name that we depend on."""
    for name in names:
        if not hasattr(owner, name):
            library = type(owner).__module__.partition(".")[0]
            cause = f"This version of {library} lacks {type(owner).__name__}.{name}."
            raise UserError(cause, "Install the version that Seqwright's requirements.txt names.")


def quoted(text: str, limit: int = 60) -> str:
    """A user's text, short and escaped enough to stand inside a message."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def without_folders(text: str) -> str:
    """Replace each absolute path in `text` by its last component."""
    return re.sub(r"""(?<![^\s('"])(?:/[^/\n]*[^/\s])+/(?=\S)""", "", text)


def format_origins(origins: Iterable[Origin]) -> str:
    """Format origins grouped by file, as in `a.csv, lines 2, 7; b.csv, line 1`."""
    lines: dict[str, set[int]] = defaultdict(set)
    for origin in origins:
        lines[origin.file] |= {origin.line} - {0}
    return "; ".join(
        f"{file}, lines {', '.join(map(str, sorted(numbers)))}"
        if len(numbers) > 1
        else str(Origin(file, *numbers))
        for file, numbers in lines.items()
    )
