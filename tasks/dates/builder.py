"""The date translator's characters, and its model."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from seqwright.shared.contract import Builder, Learner
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.vocabulary import EMPTY
from seqwright.tasks.dates.config import DatesConfig
from seqwright.tasks.dates.reading import infer_date_order
from seqwright.tasks.dates.records import DatesVocabulary, WrittenDate


class DatesBuilder(Builder[DatesConfig, WrittenDate, DatesVocabulary]):
    vocabulary_type = DatesVocabulary

    def extend_vocabulary(
        self, known: DatesVocabulary | None, train: Split[WrittenDate], config: DatesConfig
    ) -> DatesVocabulary:
        return DatesVocabulary(known.characters if known else EMPTY, infer_date_order(train))

    def finalize_vocabulary(
        self, vocabulary: DatesVocabulary, train: Split[WrittenDate], config: DatesConfig
    ) -> DatesVocabulary:
        from seqwright.tasks.dates.learner import character_vocabulary

        examples = itertools.chain(train, synthetic_examples(3000))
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


def synthetic_examples(count: int) -> Iterator[WrittenDate]:
    """The first `count` generated examples, from a fixed seed."""
    from seqwright.tasks.dates.generator import generate  # Babel is slow to import

    return itertools.islice(generate(Random("splits")), count)
