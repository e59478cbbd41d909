"""The parts of a task that build its vocabulary and its model.

A run's vocabulary is made in this order:

1. `PretrainedHead.from_pretrained` or an earlier run gives a first one, if there is `--from`.
2. `Builder.extend_vocabulary` adds the training data. `check` stops after this.
3. `Builder.finalize_vocabulary` adds what needs TensorFlow, unless the model is pretrained.
4. `WordVectorStart.add_words` adds the words of pretrained vectors.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar, Generic

from seqwright.shared.contract.types import C, E, V

if TYPE_CHECKING:
    from seqwright.shared.contract.learner import Learner
    from seqwright.shared.data.examples import Split
    from seqwright.shared.data.findings import Findings
    from seqwright.shared.models.candidates import Level
    from seqwright.shared.models.checkpoint import Checkpoint
    from seqwright.shared.models.protocols import Network
    from seqwright.shared.models.registry import Backbone


class Builder(ABC, Generic[C, E, V]):
    vocabulary_type: type[V]

    @abstractmethod
    def extend_vocabulary(self, known: V | None, train: Split[E], config: C) -> V:
        """Add the training data's labels and tokens. Those of `known` keep their ids."""

    def finalize_vocabulary(self, vocabulary: V, train: Split[E], config: C) -> V:
        """Add what needs TensorFlow or a download, such as the tokens that its ops find."""
        return vocabulary

    def labels(self, vocabulary: V) -> Sequence[str]:
        """The model's classes, spelt as `Example.labels` spells them, if the task has classes."""
        return ()

    def check(self, split: Split[E], vocabulary: V, findings: Findings) -> None:
        """Warn of examples that the model cannot get right, such as those of an unseen label."""

    @abstractmethod
    def learner(self, config: C, vocabulary: V) -> Learner[E]:
        """The untrained model. Import its module in here, as it imports TensorFlow."""


class PretrainedHead(ABC, Generic[C, E, V]):
    """A task's model on top of any pretrained network that implements `protocol`."""

    protocol: ClassVar[type[Network]]
    class_suffix: ClassVar[str]
    """What follows "For" in the names of transformers' classes with this head."""

    @abstractmethod
    def from_pretrained(self, checkpoint: Checkpoint, config: C) -> tuple[V, Backbone]:
        """Read all of the checkpoint but its weights, without importing TensorFlow."""

    @abstractmethod
    def learner(self, config: C, vocabulary: V, backbone: Backbone) -> Learner[E]:
        """A learner that implements `load_checkpoint`."""


@dataclass(frozen=True)
class AutoStart(Generic[E, V]):
    """How `--from auto` chooses among the `CANDIDATES` for a task."""

    level: Level
    passes: float
    """What a training costs, in forward passes over the data."""
    usual_minutes: float
    """The time that it should fit, without `max_minutes`."""
    trial: Callable[[Learner[E], V, Sequence[E]], float] | None = None
    """A candidate's held-out loss on a sample, if that is cheap. Else the largest is taken."""
    text_of: Callable[[E], str] = attrgetter("text")
    """What tells an example's language."""


@dataclass(frozen=True)
class WordVectorStart(Generic[C, V]):
    """How a task starts from word vectors. Its learner implements `word_table`."""

    size_setting: str
    """The setting of the `model` section that holds the vectors' dimension."""
    add_words: Callable[[V, Sequence[str], C], V]
    """Adds the words that have a vector to the vocabulary, as the training data may lack them."""
    is_whole_model: bool = False
    """Whether the vectors alone make a run, without training."""
