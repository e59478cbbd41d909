"""The `dates` task."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from seqwright.shared.contract import Learner, Task
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.sources import NamedSet
from seqwright.shared.data.vocabulary import EMPTY
from seqwright.shared.export.calling import Export
from seqwright.shared.metrics import Metric
from seqwright.shared.report.blocks import Section
from seqwright.shared.runtime import start_tensorflow
from seqwright.tasks.dates import report, scoring
from seqwright.tasks.dates.config import DatesConfig
from seqwright.tasks.dates.reading import read_dates, usual_order
from seqwright.tasks.dates.records import DatesVocabulary, Reading, WrittenDate
from seqwright.tasks.dates.report import Scored

GENERATED = 20_000
"""Examples generated up front, for the three splits. Training generates more as it goes."""

NAMED_SETS = {
    "sample": NamedSet(Path(__file__).parent, {"train": "sample.tsv"}, settings={"epochs": 10}),
    "dates": NamedSet(
        "dates",
        {"test": "real_dates.tsv"},
        "the WikiWars corpus and the tests of dateutil and chrono (docs/dates.md says how)",
    ),
}


class Dates(Task[DatesConfig, WrittenDate, DatesVocabulary, Reading]):
    name = "dates"
    summary = "Translates a written date into YYYY-MM-DD."
    folder = Path(__file__).parent
    named_sets = NAMED_SETS
    example_input = "Dienstag, 3. März 1998"
    baseline_name = "the rule-based parser of the dateutil library"
    length_unit = "characters"
    config_type, example_type, vocabulary_type = DatesConfig, WrittenDate, DatesVocabulary

    def read(
        self, source: Source, config: DatesConfig, findings: Findings
    ) -> Iterator[WrittenDate]:
        return read_dates(source, config.data, findings)

    def generate(self) -> Iterator[WrittenDate]:
        from seqwright.tasks.dates.generator import generate

        return itertools.islice(generate(Random("splits")), GENERATED)

    def vocabulary(self, train: Split[WrittenDate], config: DatesConfig) -> DatesVocabulary:
        return DatesVocabulary(EMPTY, usual_order(train))

    def adapted(
        self, earlier: DatesVocabulary, train: Split[WrittenDate], config: DatesConfig
    ) -> DatesVocabulary:
        return replace(earlier, date_order=usual_order(train))

    def completed(
        self, vocabulary: DatesVocabulary, train: Split[WrittenDate], config: DatesConfig
    ) -> DatesVocabulary:
        start_tensorflow()
        from seqwright.tasks.dates.learner import character_vocabulary

        examples = itertools.chain(train, itertools.islice(self.generate(), 3000))
        found = character_vocabulary(example.text for example in examples)
        return replace(vocabulary, characters=vocabulary.characters.extended(found))

    def check(
        self, split: Split[WrittenDate], vocabulary: DatesVocabulary, findings: Findings
    ) -> None:
        if vocabulary.date_order != "none":
            findings.note(f"The training dates keep to the order {vocabulary.date_order}.")

    def learner(self, config: DatesConfig, vocabulary: DatesVocabulary) -> Learner[WrittenDate]:
        from seqwright.tasks.dates.learner import DatesLearner

        return DatesLearner(config, vocabulary)

    def predict(self, export: Export, texts: Sequence[str], config: DatesConfig) -> list[Reading]:
        rows = export.rows("translate", text=list(texts), **config.decoding.model_dump())
        return [
            Reading(
                text,
                row["date"].decode() or None,
                round(float(row["score"]), 6),
                [date.decode() for date in row["alternatives"] if date],
                row["reason"].decode() or None,
            )
            for text, row in zip(texts, rows, strict=True)
        ]

    def attempt(
        self, export: Export, examples: Sequence[WrittenDate], config: DatesConfig
    ) -> list[Reading]:
        return self.predict(export, [example.text for example in examples], config)

    def baseline(self, evaluation: Scored) -> list[Reading]:
        order: str = evaluation.config.decoding.date_order
        order = evaluation.vocabulary.date_order if order == "auto" else order
        return [scoring.with_dateutil(example.text, order) for example in evaluation.examples]

    def metric_names(self, vocabulary: DatesVocabulary) -> list[str]:
        return ["exact_match", "wrong", "abstained"]

    def score(
        self, examples: Sequence[WrittenDate], predictions: Sequence[Reading]
    ) -> dict[str, Metric]:
        return scoring.score(examples, predictions)

    def sections(self, evaluation: Scored) -> Iterable[Section]:
        return report.sections(evaluation)
