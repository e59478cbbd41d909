"""Labelled examples, and the files that hold a split of them."""

import hashlib
import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Generic, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from seqwright.shared.errors import Origin, UserError, quoted

T = TypeVar("T")
R = TypeVar("R")

_THREADS = 3


@dataclass(frozen=True)
class Example(ABC):
    """An input and its origin. Each task's subclass adds the gold answer."""

    text: str
    """The text, or the name of the file, that the model is given."""
    origin: Origin
    group: str | None = field(default=None, kw_only=True)

    @property
    def dedup_key(self) -> str:
        """The key for deduplication: equal for examples with the same input."""
        return self.text

    @property
    def name(self) -> str:
        """If the input is a file, its name."""
        return ""

    @property
    def place(self) -> Origin:
        """The location to show a user: the example's line or, failing that, its media file."""
        return Origin(self.name) if self.name and not self.origin.line else self.origin

    @property
    def labels(self) -> Sequence[str]:
        """The example's class labels, if the task has classes."""
        return ()

    @property
    def group_key(self) -> str | None:
        """The key of the examples that must stay in one split, such as `speaker Ada`."""
        return self.group and f"group {self.group}"

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def gold_text(self) -> str:
        """The gold answer as one line, for display."""

    def unannotated_for(self, labels: Sequence[str]) -> Self:
        """A copy marked as not annotated for `labels`, in tasks with partial annotation."""
        return self

    def preview(self) -> str:
        """The input and gold answer on one line, so that a user can check the parsing."""
        text, answer = quoted(self.text, 100), self.gold_text()
        return f"{text} → {quoted(answer, 100)}" if answer else text


E = TypeVar("E", bound=Example)


class Split(Generic[E]):
    """Examples in a JSON Lines file, which can be streamed any number of times."""

    def __init__(self, path: Path, example_type: type[E]) -> None:
        self.path, self._example_type = path, example_type
        self._json = TypeAdapter(example_type)

    def sibling(self, suffix: str) -> "Split[E]":
        """A split of the same type, yet to be written, in a file beside this one."""
        return Split(self.path.with_suffix(f".{suffix}"), self._example_type)

    def write(self, examples: Iterable[E]) -> "Split[E]":
        with self.writing() as add:
            for example in examples:
                add(example)
        return self

    @contextmanager
    def writing(self) -> Iterator[Callable[[E], object]]:
        with self.path.open("wb") as file:
            yield lambda example: file.write(self._json.dump_json(example) + b"\n")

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
        """SHA-256 of the examples, excluding their paths, so that moving the data keeps it."""
        digest = hashlib.sha256()
        for example in self:
            digest.update(self._json.dump_json(example, exclude={"origin", "path", "written"}))
        return digest.hexdigest()


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk


def map_chunks(function: Callable[[list[T]], R], items: Iterable[T], size: int) -> Iterator[R]:
    """The result for each chunk, in order, a few at once. TensorFlow's string ops use one core."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending = deque[Future[R]]()
        for chunk in chunks(items, size):
            pending.append(pool.submit(function, chunk))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
