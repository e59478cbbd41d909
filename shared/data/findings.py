"""What was found in reading and checking data, graded good, warn or fail."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from seqwright.shared.console import say, warn
from seqwright.shared.data.decisions import Decision
from seqwright.shared.errors import Origin, UserError
from seqwright.shared.report.blocks import ReportTable

FILES_SHOWN = PLACES_SHOWN = WARNINGS_SHOWN = 20


@dataclass(frozen=True)
class Finding:
    grade: Literal["good", "warn", "fail"]
    message: str
    file: str = ""
    places: tuple[tuple[int, str], ...] = ()
    """The line (or 0) and the name (or "") of each occurrence."""

    def __str__(self) -> str:
        places = [f"{line or ''} {name}".strip() for line, name in self.places if line or name]
        shown = ", ".join(places[:PLACES_SHOWN] + (["…"] if places[PLACES_SHOWN:] else []))
        text = f"{self.file}: {self.message}" if self.file else self.message
        if not places:
            return text
        if not any(line for line, _ in self.places):
            return f"{text} ({f'{len(places):,}: ' if places[1:] else ''}{shown})"
        count = f"{len(places):,} times: lines" if places[1:] else "once: line"
        return f"{text} ({count} {shown})"


class FindingList(list[Finding]):
    """What `check` returns. A notebook shows it as a table."""

    def _repr_html_(self) -> str:
        from seqwright.shared.report.page import render_fragment

        return render_fragment(
            [], ReportTable(["Grade", "Finding"], [[f.grade, str(f)] for f in self])
        )


class Findings:
    """Collects notes, warnings and errors. Up to `max_failures` errors are recorded, not raised."""

    def __init__(self, max_failures: int = 0) -> None:
        self._max_failures = max_failures
        self.decisions: dict[str, list[Decision[Any]]] = defaultdict(list)
        """How each file was read."""
        self.held_out: dict[Origin, str] = {}
        """The rows that their own table assigns to the dev or the test split."""
        self.previews: list[str] = []
        """The first examples, as they were read."""
        self._notes: dict[str, None] = {}
        self.failures: list[UserError] = []
        self._passed: list[str] = []
        self._places: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)

    def note(self, message: str) -> None:
        """Record an informational message on how the data was interpreted."""
        self._notes[message] = None

    def decide(self, place: object, *decisions: Decision[Any]) -> None:
        known = self.decisions[str(place)]
        known += [decision for decision in decisions if decision not in known]

    def unused(self, place: object, kind: str, name: object) -> None:
        """Warn that a part of the input is ignored."""
        self.warn(f"not used: {kind}", Origin(str(place)), str(name))

    def passed(self, message: str) -> None:
        """Record a check that passed. Only the `check` command shows these."""
        self._passed.append(message)

    def warn(self, message: str, origin: Origin, name: str = "") -> None:
        """Warnings with the same message are counted, and listed by line and by `name`."""
        self._places[origin.file, message].append((origin.line, name))

    def unknown_label(self, label: str, origin: Origin) -> None:
        message = f"the label {label!r} is not in the training data, and counts as an error"
        self.warn(message, origin)

    def fail(self, error: UserError) -> None:
        """Record an error that prevents training, or raise it once `max_failures` is used up."""
        if len(self.failures) >= self._max_failures:
            raise error
        self.failures.append(error)

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.fail(error)

    @property
    def notes(self) -> list[str]:
        decided = (f"{place}: {'; '.join(map(str, d))}." for place, d in self.decisions.items())
        return [*decided, *self._notes]

    @property
    def warnings(self) -> list[str]:
        return [str(finding) for finding in self if finding.grade == "warn"]

    def __iter__(self) -> Iterator[Finding]:
        yield from (Finding("good", message) for message in self._info_messages() + self._passed)
        for (file, message), places in self._places.items():
            yield Finding("warn", message, file, tuple(sorted({*places})))
        failed: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
        for error in self.failures:
            where = (
                error.where if isinstance(error.where, Origin) else Origin(str(error.where or ""))
            )
            failed[where.file, f"{error.cause} {error.remedy}".strip()].append((where.line, ""))
        for (file, message), places in failed.items():
            yield Finding("fail", message, file, tuple(places))

    def announce(self) -> None:
        for note in self._info_messages(FILES_SHOWN):
            say(note)
        warnings = self.warnings
        for warning in warnings[:WARNINGS_SHOWN]:
            warn(warning)
        if warnings[WARNINGS_SHOWN:]:
            warn(f"`seqwright check` lists all {len(warnings):,} warnings.")

    def _info_messages(self, max_files: int | None = None) -> list[str]:
        files = self.notes[: len(self.decisions)]
        if max_files and files[max_files:]:
            files[max_files:] = [f"`seqwright check` shows how all {len(files):,} files are read."]
        return [*files, *self.previews, *self._notes]
