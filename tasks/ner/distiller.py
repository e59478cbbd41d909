"""The tagger as a teacher."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from seqwright.shared.contract import Distiller, Unlabelled
from seqwright.shared.data.vocabulary import EMPTY
from seqwright.tasks.ner.config import NerConfig
from seqwright.tasks.ner.records import NerVocabulary, TaggedAnswer, TaggedExample
from seqwright.tasks.ner.tags import Span, token_spans

MIN_PROBABILITY = 0.005


class NerDistiller(Distiller[NerConfig, TaggedExample, NerVocabulary, TaggedAnswer]):
    is_cased = True

    def label(
        self, learner: Any, predictor: Any, texts: Sequence[Unlabelled]
    ) -> Iterator[TaggedExample]:
        tag_set = predictor.vocabulary.tag_set
        examples = [TaggedExample(text, origin, (), plain=tag_set.plain) for text, origin in texts]
        for example, offsets, path, marginals in learner.marginals(examples):
            spans = token_spans([tag_set.tags[tag] for tag in path], tag_set.plain)
            doubts = [
                (start, tag_set.tags[tag], round(float(row[tag]), 3))
                for (start, _), row in zip(offsets, marginals, strict=True)
                if row.max() < 1 - MIN_PROBABILITY
                for tag in (row >= MIN_PROBABILITY).nonzero()[0]
            ]
            placed = (Span(offsets[a][0], offsets[b - 1][1], label) for a, b, label in spans)
            if offsets:
                yield replace(example, spans=tuple(placed), probabilities=tuple(doubts))

    def student_vocabulary(self, teacher: NerVocabulary) -> NerVocabulary:
        return NerVocabulary(teacher.tag_set, teacher.rules, EMPTY, EMPTY)
