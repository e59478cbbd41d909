"""What the formats have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from seqwright.shared.data.files import read_lines


class Unit(NamedTuple):
    """A text of a document that is to be translated."""

    line: int
    text: str


class Document(NamedTuple):
    units: Sequence[Unit]
    render: Callable[[Sequence[str | None], str | None], str]
    """The file's new content, from each unit's translation (None leaves it as it was) and the code
    of their language, if that is known."""
    language: str | None = None
    """The target language that the file names."""


class Segments(NamedTuple):
    """A text with its translations, as a file of training data has it."""

    line: int
    by_language: dict[str, str]
    """The source comes first. A side that names no language is called source or target."""
    is_reviewed: bool = True


class Text(NamedTuple):
    content: str
    """With \\n between its lines."""
    newline: str
    """What the file has there."""

    @classmethod
    def read(cls, path: Path, encoding: str) -> "Text":
        lines = [line for _, line in read_lines(path, encoding, newline="")]
        newline = "\r\n" if lines and lines[0].endswith("\r") else "\n"
        return cls("".join(line.removesuffix("\r") + "\n" for line in lines), newline)

    def edited(self, edits: Sequence[tuple[int, int, str | None]]) -> str:
        """Replace each span, from a start to an end offset, unless its replacement is None."""
        parts, done = [], 0
        for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
            if replacement is not None:
                parts += [self.content[done:start], replacement]
                done = end
        return "".join([*parts, self.content[done:]]).replace("\n", self.newline)

    def line_starts(self) -> list[int]:
        """The offset of each line, and then the length."""
        return [0, *(index + 1 for index, each in enumerate(self.content) if each == "\n")]
