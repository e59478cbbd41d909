"""The part of a task that computes its metrics and its baseline."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic

from seqwright.shared.contract.learner import Learner
from seqwright.shared.contract.predictor import Predictor
from seqwright.shared.contract.types import C, E, P, V
from seqwright.shared.data.examples import Example, Split
from seqwright.shared.export.runtime import Export
from seqwright.shared.metrics.bootstrap import Metric


@dataclass(frozen=True)
class Evaluation(Generic[C, E, V, P]):
    """A model's predictions for some examples, and all else that a report may need."""

    predictor: Predictor[C, E, V, P]
    train: Split[E]
    examples: Sequence[E]
    predictions: Sequence[P]
    is_pretrained: bool
    load_learner: Callable[[], Learner[E]]
    """Loads the Keras model, for a chart that needs more than the export's outputs."""

    @property
    def config(self) -> C:
        return self.predictor.config

    @property
    def vocabulary(self) -> V:
        return self.predictor.vocabulary

    @property
    def export(self) -> Export:
        return self.predictor.export


@dataclass(frozen=True)
class Suspect:
    """A label that `audit` doubts."""

    text: str
    label: str
    suggested: str
    score: float
    origin: str

    @classmethod
    def of(cls, example: Example, suggested: str, score: float) -> "Suspect":
        rounded = round(float(score), 6)
        return cls(example.text, example.gold_text(), suggested, rounded, str(example.origin))


class Scorer(ABC, Generic[C, E, V, P]):
    baseline_name: ClassVar[str]
    """Completes the sentence "The baseline is ..."."""
    compared_by: ClassVar[str | None] = None
    """The metric for comparing runs, if the headline one depends on a run's tokens."""

    @abstractmethod
    def metric_names(self, vocabulary: V) -> Sequence[str]:
        """All that a run may be scored by, so that `--require` can be checked beforehand."""

    @abstractmethod
    def score(self, examples: Sequence[E], predictions: Sequence[P], /) -> dict[str, Metric]:
        """The metrics by name. The first is the headline, and selects the best checkpoint."""

    @abstractmethod
    def baseline(self, evaluation: Evaluation[C, E, V, P]) -> Sequence[P]:
        """The predictions of a cheap model that is fitted on the same training split."""

    def extra_metrics(self, evaluation: Evaluation[C, E, V, P]) -> dict[str, Metric]:
        """Metrics that are too slow to compute during training, or that the baseline lacks."""
        return {}

    def format_prediction(self, prediction: P) -> str:
        """A prediction on one line. Two runs differ on an example if these lines do."""
        return str(prediction)
