"""The part of a task that lets people correct its answers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, Literal, NamedTuple

from pydantic import BaseModel

from seqwright.shared.contract.predictor import Answer
from seqwright.shared.contract.types import E, V
from seqwright.shared.errors import Origin


class Annotation(BaseModel, frozen=True, extra="forbid"):
    """What a text is marked with: a label, a list of labels, or labelled spans of characters."""

    label: str | tuple[str, ...] | None = None
    spans: tuple[tuple[int, int, str], ...] | None = None

    @property
    def label_names(self) -> list[str]:
        of_text = [self.label] if isinstance(self.label, str) else self.label or ()
        return [*of_text, *(label for *_, label in self.spans or ())]


class Proposal(NamedTuple):
    annotation: Annotation
    confidence: float
    ranking: Sequence[str] = ()
    """The labels, likeliest first, if the model scores them all."""


class Reviewer(ABC, Generic[E, V]):
    @abstractmethod
    def kind(self, vocabulary: V) -> Literal["label", "labels", "spans"]:
        """What the reviewer chooses for a text. Raises `UserError` if the model has no review."""

    @abstractmethod
    def propose(self, answer: Answer) -> Proposal: ...

    @abstractmethod
    def parse(self, text: str, written: str, vocabulary: V) -> Annotation:
        """The inverse of `Example.gold_text`, which `audit` writes. Raises `ValueError`."""

    @abstractmethod
    def example(self, text: str, annotation: Annotation, origin: Origin) -> E:
        """Raises `ValueError`, with the reason as a phrase, if the annotation does not fit."""

    def words(self, text: str, vocabulary: V) -> Sequence[tuple[int, int]]:
        """The offsets of the words that spans are made of."""
        return ()
