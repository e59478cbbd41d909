"""Correcting a text's entities."""

import math
import re
from collections.abc import Sequence
from typing import Literal

from seqwright.shared.contract import Annotation, Answer, Proposal, Reviewer
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.ner.records import NerVocabulary, TaggedAnswer, TaggedExample, bracketed
from seqwright.tasks.ner.tags import Span

_CLOSING = re.compile(r"\]\(((?:[^()]|\([^()]*\))+)\)")


class NerReviewer(Reviewer[TaggedExample, NerVocabulary]):
    def kind(self, vocabulary: NerVocabulary) -> Literal["spans"]:
        if vocabulary.tag_set.plain:
            cause = "This model tags every word, and the review page marks entities."
            raise UserError(cause, "Leave out --review.")
        return "spans"

    def propose(self, answer: Answer) -> Proposal:
        assert isinstance(answer, TaggedAnswer)
        confidence = math.prod(entity.score for entity in answer.entities)
        return Proposal(Annotation(spans=tuple(answer.spans)), confidence)

    def parse(self, text: str, written: str, vocabulary: NerVocabulary) -> Annotation:
        """Walk both, since the text may have brackets of its own."""
        spans, start, position, read = [], None, 0, 0
        while read < len(written):
            closing = _CLOSING.match(written, read)
            if start is not None and closing and not text.startswith(closing[0], position):
                spans.append(Span(start, position, closing[1]))
                start, read = None, closing.end()
            elif text.startswith(written[read], position):
                position, read = position + 1, read + 1
            else:
                start, read = position, read + 1
        if bracketed(text, spans) != written:
            raise ValueError("its entities are not marked in its own text")
        return Annotation(spans=tuple(spans))

    def example(self, text: str, annotation: Annotation, origin: Origin) -> TaggedExample:
        if annotation.spans is None or annotation.label is not None:
            raise ValueError("it needs spans, and no label")
        spans, free = sorted(Span(a, b, label.strip()) for a, b, label in annotation.spans), 0
        for start, end, label in spans:
            if not (free <= start < end <= len(text) and label):
                raise ValueError("a span has no label, overlaps another or lies outside the text")
            free = end
        return TaggedExample(text, origin, tuple(spans))

    def words(self, text: str, vocabulary: NerVocabulary) -> Sequence[tuple[int, int]]:
        return vocabulary.rules.offsets(text)
