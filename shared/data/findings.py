"""What was found in reading and checking data, graded good, warn or fail."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from seqwright.shared.console import say, warn
from seqwright.shared.errors import Origin, UserError

PLACES_SHOWN = WARNINGS_SHOWN = 20


@dataclass(frozen=True)
class Finding:
    grade: Literal["good", "warn", "fail"]
    message: str
    file: str = ""
    places: tuple[tuple[int, str], ...] = ()
    """Each one's line, or 0, and a name, or ""."""

    def __str__(self) -> str:
        places = [f"{line or ''} {name}".strip() for line, name in self.places if line or name]
        shown = ", ".join(places[:PLACES_SHOWN]) + ", …" * (len(places) > PLACES_SHOWN)
        count, unit = (f"{len(places):,} times", "lines ") if places[1:] else ("once", "line ")
        detail = f" ({count}: {unit * bool(self.places[0][0])}{shown})" if places else ""
        return f"{self.file}{': ' * bool(self.file)}{self.message}{detail}"


class Findings:
    """Reading goes on after up to `patience` failures, to find the others."""

    def __init__(self, patience: int = 0) -> None:
        self._patience = patience
        self.notes: list[str] = []
        self.failures: list[UserError] = []
        self._praise: list[str] = []
        self._places: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)

    def note(self, message: str) -> None:
        """How the data was understood."""
        if message not in self.notes:
            self.notes.append(message)

    def praise(self, message: str) -> None:
        """A check that found nothing wrong. Only the command `check` says so."""
        self._praise.append(message)

    def warn(self, message: str, origin: Origin, name: str = "") -> None:
        """Warnings with the same message are counted, and listed by line and by `name`."""
        self._places[origin.file, message].append((origin.line, name))

    def unknown_label(self, label: str, origin: Origin) -> None:
        message = f"the label {label!r} is not in the training data, and counts as an error"
        self.warn(message, origin)

    def fail(self, error: UserError) -> None:
        """Record a fault that forbids training."""
        if len(self.failures) >= self._patience:
            raise error
        self.failures.append(error)

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.fail(error)

    @property
    def warnings(self) -> list[str]:
        return [str(finding) for finding in self if finding.grade == "warn"]

    def __iter__(self) -> Iterator[Finding]:
        yield from (Finding("good", message) for message in self.notes + self._praise)
        for (file, message), places in self._places.items():
            yield Finding("warn", message, file, tuple(sorted(places)))
        for error in self.failures:
            where = (
                error.where if isinstance(error.where, Origin) else Origin(str(error.where or ""))
            )
            message = f"{error.cause} {error.remedy}".strip()
            yield Finding("fail", message, where.file, ((where.line, ""),))

    def announce(self) -> None:
        for note in self.notes:
            say(note)
        warnings = self.warnings
        for warning in warnings[:WARNINGS_SHOWN]:
            warn(warning)
        if warnings[WARNINGS_SHOWN:]:
            warn(f"`seqwright check` lists all {len(warnings):,} warnings.")
