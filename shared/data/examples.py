"""Labelled examples, the files that hold a split of them, and remarks made while reading."""

import hashlib
import itertools
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from seqwright.shared.errors import Origin, UserError

T = TypeVar("T")


@dataclass(frozen=True)
class Example(ABC):
    """A text and where it came from. Each task adds the right answer."""

    text: str
    origin: Origin
    group: str | None = field(default=None, kw_only=True)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def expected(self) -> str:
        """The right answer in a line, for a reader."""


E = TypeVar("E", bound=Example)


class Split(Generic[E]):
    """Examples in a JSON Lines file, which can be streamed any number of times."""

    def __init__(self, path: Path, example_type: type[E]) -> None:
        self.path = path
        self._json = TypeAdapter(example_type)

    def write(self, examples: Iterable[E]) -> "Split[E]":
        with self.path.open("wb") as file:
            file.writelines(self._json.dump_json(example) + b"\n" for example in examples)
        return self

    def __iter__(self) -> Iterator[E]:
        with self.path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                try:
                    yield self._json.validate_json(line)
                except ValidationError as error:
                    where = Origin(str(self.path), number)
                    raise UserError("The example is damaged.", "Restore it.", where) from error

    def __len__(self) -> int:
        return self._size

    @cached_property
    def _size(self) -> int:
        with self.path.open("rb") as file:
            return sum(1 for _ in file)

    def sample(self, limit: int) -> list[E]:
        """At most `limit` examples, evenly spread."""
        return list(itertools.islice(self, 0, None, max(1, -(-len(self) // limit))))

    def checksum(self) -> str:
        """SHA-256 of the examples without their origins, so that moving the data keeps it."""
        digest = hashlib.sha256()
        for example in self:
            digest.update(self._json.dump_json(example, exclude={"origin"}))
        return digest.hexdigest()


class Findings:
    """How the data was read, and what was wrong with it that did not stop the reading."""

    LINES_LISTED = 50

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._lines: dict[tuple[str, str], list[int]] = defaultdict(list)

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def warn(self, message: str, origin: Origin) -> None:
        """Warnings with the same message are counted, and listed by line."""
        self._lines[origin.file, message].append(origin.line)

    def unknown_label(self, label: str, origin: Origin) -> None:
        self.warn(
            f"the label {label!r} is not in the training data, and counts as an error", origin
        )

    @property
    def warnings(self) -> list[str]:
        result = []
        for (file, message), lines in self._lines.items():
            listed = ", ".join(str(line) for line in lines[: self.LINES_LISTED] if line)
            more = ", …" if len(lines) > self.LINES_LISTED else ""
            count = f"{len(lines):,} times: lines" if len(lines) > 1 else "once: line"
            result.append(f"{file}: {message}" + (f" ({count} {listed}{more})" if listed else ""))
        return result


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk
