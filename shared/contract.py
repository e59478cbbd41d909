"""What a task provides. The trainer, the exporter, the report and the CLI know nothing else.

A `Task` is the plain-Python half, and imports no TensorFlow. Its `Learner` is the half that does.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    Self,
    TypeAlias,
    TypeVar,
)

from seqwright.shared.config import Config
from seqwright.shared.data.examples import Example, Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.pairs import TEXT_NAMES
from seqwright.shared.data.records import Source
from seqwright.shared.data.rows import Row
from seqwright.shared.data.sources import NamedSet, splits_in
from seqwright.shared.data.split_names import Splits
from seqwright.shared.data.splitting import cut_by_hash
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import UserError
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.inheriting import copy_weights

if TYPE_CHECKING:
    from seqwright.shared.data.batching import Batches
    from seqwright.shared.export.calling import Export
    from seqwright.shared.metrics import Metric
    from seqwright.shared.pretrained.vectors import WordTable
    from seqwright.shared.report.blocks import Section

Tensor: TypeAlias = Any

C = TypeVar("C", bound=Config)
E = TypeVar("E", bound=Example)
V = TypeVar("V")  # the vocabulary: all that is learnt from the data before training starts
P = TypeVar("P")  # a prediction for one example, as scoring needs it


@dataclass(frozen=True)
class Answer:
    """What `predict` says about one input. A task adds its fields, and `__str__` for people."""

    text: str
    """The input as it was given: a text, or a file's path."""

    def columns(self) -> dict[str, str | float | None]:
        """The cells that are appended to a row of a table, without the `predicted_` prefix."""
        return {name: value for name, value in vars(self).items() if name != "text"}


@dataclass(frozen=True)
class Refusal(Answer):
    error: str

    def __str__(self) -> str:
        return f"(refused: {self.error})"


class Loss(NamedTuple):
    """A batch's summed loss and what it was summed over. The trainer divides, over all devices."""

    total: Tensor
    count: Tensor
    state: Sequence[Tensor] = ()


@dataclass(frozen=True)
class Serving:
    """What goes into the SavedModel beside the weights."""

    signatures: Mapping[str, Any]
    """Functions made with `@signature`, by name. One is `serving_default`."""
    tables: Sequence[Any] = ()
    """The lookup tables that they use."""


class Learner(ABC, Generic[E]):
    """A task's Keras model, with the code that feeds it and the code that serves it."""

    model: Any
    """A built `keras.Model`. That of a `converted` vocabulary has `load(weights, checkpoint)`."""

    is_sparse: ClassVar[bool] = False
    """Whether every weight is a table that the loss gathers rows of. A step then changes only
    those rows, by Adagrad."""

    def word_table(self) -> WordTable | None:
        """For a task with a `word_size`: the table that can start from word vectors."""
        return None

    def prepare(self, train: Split[E]) -> None:
        """Set any weights that are computed from the data and not learnt step by step."""

    def inherit(self, earlier: Self) -> None:
        """Start from the weights of a learner whose vocabulary this one's was `adapted` from."""
        copy_weights(self.model, earlier.model)

    @abstractmethod
    def batches(self, train: Split[E]) -> Batches: ...

    def initial_state(self, rows: int) -> Sequence[Tensor]:
        """What is carried from one batch to the next: arrays with a row per row of the batch."""
        return ()

    @abstractmethod
    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        """A row of zeros is padding, and adds nothing to the total or the count."""

    def calibrate(self, dev: Sequence[E]) -> None:
        """Set any weights that are fitted on the development split, before it is scored."""

    def finish(self, dev: Sequence[E]) -> None:
        """The same, once and for the best model, for weights that the headline score ignores."""

    @abstractmethod
    def serving(self) -> Serving: ...


@dataclass(frozen=True)
class Evaluation(Generic[C, E, V, P]):
    """A model's predictions on some examples, and what a report may consult about them."""

    config: C
    vocabulary: V
    export: Export
    train: Split[E]
    examples: Sequence[E]
    predictions: Sequence[P]
    trained: Callable[[], Learner[E]]
    """Loads the Keras model, for a picture that needs more than the export gives."""


class Task(ABC, Generic[C, E, V, P]):
    name: ClassVar[str]
    summary: ClassVar[str]
    folder: ClassVar[Path]
    """The task's package, which holds `recipes/` and the sample data."""
    named_sets: ClassVar[Mapping[str, NamedSet]]
    example_input: ClassVar[str]
    """An input to suggest for a first `predict`."""
    input_name: ClassVar[Literal["text", "file"]] = "text"
    """What an input to `predict` is, and the name of its field in an answer."""
    input_columns: ClassVar[Sequence[str]] = TEXT_NAMES
    """Names that the inputs' column often has in a table."""
    documents: ClassVar[Mapping[str, Callable[[Any], str]]] = {}
    """Further formats for `--output`, by suffix. Each makes a whole file of one answer."""
    baseline_name: ClassVar[str]
    length_unit: ClassVar[str]
    """What `len(example)` counts."""
    architectures: ClassVar[Mapping[str, str]] = {}
    """The pretrained models that it can start from: each `model_type`, with a name for people."""
    head: ClassVar[str] = ""
    """What follows "For" in the name of transformers' classes for this task."""
    word_size: ClassVar[str] = ""
    """If it can start from word vectors, the model's setting for their width."""
    is_word_table: ClassVar[bool] = False
    """Whether the word table is the whole model, so that vectors alone make a run."""
    config_type: type[C]
    example_type: type[E]
    vocabulary_type: type[V]

    # Reading

    def locate(self, path: Path, config: C, findings: Findings) -> Splits:
        """What to `read` for each split that a path provides; nothing if there is no such path."""
        return splits_in(path, findings)

    @abstractmethod
    def read(self, source: Source, config: C, findings: Findings) -> Iterator[E]: ...

    def generate(self) -> Iterator[E]:
        """The examples to train on when the user gives none."""
        raise UserError(
            f"Training {self.name} needs data.",
            f"Give --data with your file, or one of: {', '.join(self.named_sets)}.",
        )

    def cut(self, examples: Split[E], missing: Sequence[str], config: C) -> Iterable[tuple[str, E]]:
        """Deal the examples out to `train` and the missing splits."""
        return cut_by_hash(examples, missing)

    def packed(self, example: E, config: C) -> E:
        """A development or test example as the run keeps it: needing no file outside the run."""
        return example

    @abstractmethod
    def vocabulary(self, train: Split[E], config: C) -> V: ...

    def converted(self, checkpoint: Checkpoint, config: C) -> V:
        """The vocabulary of a model of one of `architectures`. It keeps what it needs in `base`."""
        raise NotImplementedError

    def adapted(self, earlier: V, train: Split[E], config: C) -> V:
        """A trained model's vocabulary, with what new data adds to it."""
        return earlier

    def completed(self, vocabulary: V, train: Split[E], config: C) -> V:
        """Add what needs TensorFlow or a download, such as counted tokens. `check` does without."""
        return vocabulary

    def with_words(self, vocabulary: V, words: Sequence[str], config: C) -> V:
        """Add words that have a vector to start from, though the training data may lack them."""
        return vocabulary

    def check(self, split: Split[E], vocabulary: V, findings: Findings) -> None:
        """Note what in a split the model cannot get right, such as a label it never saw."""

    # Training and predicting

    @abstractmethod
    def learner(self, config: C, vocabulary: V) -> Learner[E]:
        """Import the model's module here and not at the top, as it brings in TensorFlow."""

    def probes(self, examples: Sequence[E], config: C) -> Mapping[str, Any]:
        """Arguments of `serving_default`, on which a new export must agree with the model."""
        awkward = ["", "Zoë’s café 🙂 in 東京, 3 May 2021."]
        return {"text": [example.text[:300] for example in examples] + awkward}

    def inputs_in(self, table: Table, column: int) -> Callable[[Row], str]:
        """From a row of a table to the input that it stands for."""
        return lambda row: row[column]

    def as_file(self, item: object) -> bytes:
        """For a task whose inputs are files: one with the content of an array or the like.

        Raises:
            ValueError: with the reason, as a phrase.
        """
        raise NotImplementedError

    @abstractmethod
    def predict(self, export: Export, texts: Sequence[Any], config: C) -> Sequence[Answer]:
        """An answer for each text; or for each file, given by its path or as its bytes."""

    # Scoring

    @abstractmethod
    def attempt(self, export: Export, examples: Sequence[E], config: C) -> Sequence[P]:
        """The export's predictions for labelled examples."""

    @abstractmethod
    def baseline(self, evaluation: Evaluation[C, E, V, P]) -> Sequence[P]:
        """What a cheap model, fitted on the same training split, predicts for the examples."""

    @abstractmethod
    def score(self, examples: Sequence[E], predictions: Sequence[P]) -> dict[str, Metric]:
        """The metrics by name. The first is the headline, and chooses the best model."""

    @abstractmethod
    def metric_names(self, vocabulary: V) -> Sequence[str]:
        """All that a run can be scored by, so that a mistyped one is caught before scoring."""

    def gist(self, prediction: P) -> str:
        """A prediction in a line. Two runs differ on an example if these do."""
        return str(prediction)

    def further_scores(self, evaluation: Evaluation[C, E, V, P]) -> dict[str, Metric]:
        """Metrics that are too costly for training, or that the baseline does not have."""
        return {}

    @abstractmethod
    def sections(self, evaluation: Evaluation[C, E, V, P]) -> Iterable[Section]:
        """The task's own part of the report."""


AnyTask: TypeAlias = Task[Any, Any, Any, Any]
