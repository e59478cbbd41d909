"""The parts of the task that need no TensorFlow."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from seqwright.shared.config.sections import Config, TableConfig
from seqwright.shared.contract import (
    Answer,
    Builder,
    Evaluation,
    Learner,
    Predictor,
    Reader,
    Scorer,
    Task,
)
from seqwright.shared.data.examples import Example, Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import each_file
from seqwright.shared.data.pairs import read_pairs
from seqwright.shared.data.records import Source
from seqwright.shared.data.sources import NamedSet
from seqwright.shared.data.vocabulary import EMPTY, Vocabulary
from seqwright.shared.errors import UserError
from seqwright.shared.metrics.bootstrap import Metric, ratio

FOLDER = Path(__file__).parent


class RegressionConfig(Config):
    data: TableConfig = TableConfig()


@dataclass(frozen=True)
class Valued(Example):
    value: float

    def __len__(self) -> int:
        return len(self.text.split())

    def gold_text(self) -> str:
        return f"{self.value:g}"


@dataclass(frozen=True)
class RegressionVocabulary:
    words: Vocabulary
    scale: float
    """The network predicts values divided by this."""


@dataclass(frozen=True)
class Value(Answer):
    value: float

    def __str__(self) -> str:
        return f"{self.value:g}"


class RegressionReader(Reader[RegressionConfig, Valued]):
    example_type = Valued
    named_sets: ClassVar = {"sample": NamedSet(FOLDER, {"train": "sample.csv"})}
    length_unit = "words"

    def read(
        self, source: Source, config: RegressionConfig, findings: Findings
    ) -> Iterator[Valued]:
        for file in each_file(source, config.data, findings):
            for pair in read_pairs(file, config.data, ["value", "price"], findings):
                try:
                    (value,) = filter(math.isfinite, map(float, pair.labels or ()))
                except ValueError as error:
                    cause = "The value is not one number."
                    raise UserError(cause, "Write one such as 12.5.", pair.origin) from error
                yield Valued(pair.text, pair.origin, value, group=pair.group)


class RegressionBuilder(Builder[RegressionConfig, Valued, RegressionVocabulary]):
    vocabulary_type = RegressionVocabulary

    def extend_vocabulary(
        self, known: RegressionVocabulary | None, train: Split[Valued], config: RegressionConfig
    ) -> RegressionVocabulary:
        known = known or RegressionVocabulary(EMPTY, max(abs(e.value) for e in train) or 1)
        counts = Counter(word for example in train for word in example.text.split())
        found = Vocabulary.from_counts(counts, limit=50_000, min_count=2)
        return RegressionVocabulary(known.words.extended(found), known.scale)

    def learner(
        self, config: RegressionConfig, vocabulary: RegressionVocabulary
    ) -> Learner[Valued]:
        from seqwright_regression.learner import RegressionLearner

        return RegressionLearner(config, vocabulary)


class RegressionPredictor(Predictor[RegressionConfig, Valued, RegressionVocabulary, Value]):
    answer_type = Value

    def predict(self, texts: Sequence[str]) -> list[Value]:
        rows = self.export.rows("serving_default", text=list(texts))
        return [Value(text, float(row["value"])) for text, row in zip(texts, rows, strict=True)]


class RegressionScorer(Scorer[RegressionConfig, Valued, RegressionVocabulary, Value]):
    baseline_name = "the median of the training values"

    def metric_names(self, vocabulary: RegressionVocabulary) -> list[str]:
        return ["mae"]

    def score(self, examples: Sequence[Valued], predictions: Sequence[Value]) -> dict[str, Metric]:
        errors = [abs(e.value - p.value) for e, p in zip(examples, predictions, strict=True)]
        return {"mae": ratio(errors, 1, "mean absolute error", scale=1, higher_is_better=False)}

    def baseline(
        self, evaluation: Evaluation[RegressionConfig, Valued, RegressionVocabulary, Value]
    ) -> list[Value]:
        median = statistics.median(example.value for example in evaluation.train)
        return [Value(example.text, median) for example in evaluation.examples]


task = Task(
    name="regression",
    summary="Predicts a number for a text.",
    folder=FOLDER,
    example_input="antique red desk for sale",
    config_type=RegressionConfig,
    reader=RegressionReader(),
    builder=RegressionBuilder(),
    predictor=RegressionPredictor,
    scorer=RegressionScorer(),
)
