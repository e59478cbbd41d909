"""Decisions about how to parse a file, each with its evidence.

A reader lists the plausible interpretations, and `decide` raises unless there is exactly one. No
reader picks the likeliest of several.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from seqwright.shared.errors import Origin, UserError

T = TypeVar("T")

Subject = Literal["format", "delimiter", "header", "sheets", "columns", "splits", "direction"]


@dataclass(frozen=True)
class Decision(Generic[T]):
    subject: Subject
    value: T
    reading: str
    """The value in words, such as "split at ';'"."""
    evidence: str = ""
    option: str = ""
    """The command-line option that selects this interpretation."""

    def __str__(self) -> str:
        return f"{self.reading} ({self.evidence})" if self.evidence else self.reading


def decide(plausible: Sequence[Decision[T]], where: object) -> Decision[T]:
    """Return the only plausible decision, or raise a `UserError` that lists the options."""
    if len(plausible) == 1:
        return plausible[0]
    readings = ", or ".join(decision.reading for decision in plausible)
    raise UserError(
        f"There is more than one way to read its {plausible[0].subject}: {readings}.",
        f"Choose with {' or '.join(decision.option for decision in plausible)}.",
        where if isinstance(where, Origin) else Origin(str(where)),
    )
