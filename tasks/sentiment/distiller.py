"""The classifier as a teacher."""

from collections.abc import Iterator, Sequence
from typing import Any

from seqwright.shared.contract import Distiller, Learner, Unlabelled
from seqwright.shared.data.vocabulary import EMPTY
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.records import (
    Classification,
    Labelled,
    SentimentVocabulary,
    joined_labels,
)

MIN_PROBABILITY = 0.001


class SentimentDistiller(Distiller[SentimentConfig, Labelled, SentimentVocabulary, Classification]):
    is_cased = False

    def label(
        self, learner: Learner[Labelled], predictor: Any, texts: Sequence[Unlabelled]
    ) -> Iterator[Labelled]:
        answers = predictor.predict([text for text, _ in texts])
        for (text, origin), answer in zip(texts, answers, strict=True):
            if likely := {name: p for name, p in answer.scores.items() if p >= MIN_PROBABILITY}:
                label_set = None if answer.labels is None else tuple(answer.labels)
                label = joined_labels(answer.chosen)
                yield Labelled(text, origin, label, (), label_set, tuple(likely.items()))

    def student_vocabulary(self, teacher: SentimentVocabulary) -> SentimentVocabulary:
        return SentimentVocabulary(teacher.labels, teacher.counts, EMPTY, teacher.multi_label)
