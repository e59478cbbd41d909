"""The part of a task that lets one of its runs teach a student."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Generic, NamedTuple

from seqwright.shared.contract.learner import Learner
from seqwright.shared.contract.predictor import Predictor
from seqwright.shared.contract.types import C, E, P, V
from seqwright.shared.errors import Origin


class Unlabelled(NamedTuple):
    text: str
    origin: Origin


class Distiller(ABC, Generic[C, E, V, P]):
    """The student is the task's `PretrainedHead` on a small encoder, by the recipe `student`."""

    is_cased: ClassVar[bool]
    """Whether a tokenizer that is fitted for the student keeps capitals."""

    @abstractmethod
    def label(
        self, learner: Learner[E], predictor: Predictor[C, E, V, P], texts: Sequence[Unlabelled]
    ) -> Iterable[E]:
        """Examples with the teacher's answers as their labels, and with its probabilities."""

    @abstractmethod
    def student_vocabulary(self, teacher: V) -> V:
        """The teacher's labels, without what belongs to its network."""
