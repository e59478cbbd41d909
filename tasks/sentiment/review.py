"""Correcting a text's labels."""

from typing import Literal

from seqwright.shared.contract import Annotation, Answer, Proposal, Reviewer
from seqwright.shared.errors import Origin
from seqwright.tasks.sentiment.records import (
    Classification,
    Labelled,
    SentimentVocabulary,
    joined_labels,
    label_key,
)


class SentimentReviewer(Reviewer[Labelled, SentimentVocabulary]):
    def kind(self, vocabulary: SentimentVocabulary) -> Literal["label", "labels"]:
        return "labels" if vocabulary.multi_label else "label"

    def propose(self, answer: Answer) -> Proposal:
        assert isinstance(answer, Classification)
        label = answer.label if answer.labels is None else tuple(answer.labels)
        ranking = sorted(answer.scores, key=answer.scores.__getitem__, reverse=True)
        return Proposal(Annotation(label=label), answer.score, ranking)

    def parse(self, text: str, written: str, vocabulary: SentimentVocabulary) -> Annotation:
        def spelt(name: str) -> str:
            index = vocabulary.label_id(name)
            return name if index < 0 else vocabulary.labels[index]

        if not vocabulary.multi_label:
            return Annotation(label=spelt(written))
        if written == joined_labels(()):
            return Annotation(label=())
        names = [written] if vocabulary.label_id(written) >= 0 else written.split(" + ")
        return Annotation(label=tuple(map(spelt, names)))

    def example(self, text: str, annotation: Annotation, origin: Origin) -> Labelled:
        names = [name.strip() for name in annotation.label_names]
        if annotation.label is None or annotation.spans is not None or not all(names):
            raise ValueError("it needs a label, and no spans")
        labels = tuple(sorted({label_key(name): name for name in names}.values()))
        label_set = None if len(labels) == 1 else labels
        return Labelled(text, origin, joined_labels(labels), label_set=label_set)
