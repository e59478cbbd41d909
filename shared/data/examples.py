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
    """An input and where it came from. Each task adds the right answer."""

    text: str
    """The text, or the name of the file, that the model is given."""
    origin: Origin
    group: str | None = field(default=None, kw_only=True)

    @property
    def content(self) -> str:
        """What two examples share if they are the same input."""
        return self.text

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
        """SHA-256 of the examples without their places, so that moving the data keeps it."""
        digest = hashlib.sha256()
        for example in self:
            digest.update(self._json.dump_json(example, exclude={"origin", "path"}))
        return digest.hexdigest()


class Findings:
    """How the data was read, and what was wrong with it that did not stop the reading."""

    LINES_LISTED = 50

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._places: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def warn(self, message: str, origin: Origin, name: str = "") -> None:
        """Warnings with the same message are counted, and listed by line and by `name`."""
        self._places[origin.file, message].append((origin.line, name))

    def unknown_label(self, label: str, origin: Origin) -> None:
        self.warn(
            f"the label {label!r} is not in the training data, and counts as an error", origin
        )

    @property
    def warnings(self) -> list[str]:
        result = []
        for (file, message), places in self._places.items():
            shown = (f"{line or ''} {name}".strip() for line, name in places[: self.LINES_LISTED])
            listed = ", ".join(filter(None, shown)) + ", …" * (len(places) > self.LINES_LISTED)
            count, unit = (f"{len(places):,} times", "lines ") if places[1:] else ("once", "line ")
            detail = f" ({count}: {unit * bool(places[0][0])}{listed})" if any(places[0]) else ""
            result.append(f"{file}: {message}{detail}")
        return result


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk
