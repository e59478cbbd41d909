"""The tagger's scores, its kinds of error, and its baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias, cast

import numpy as np

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.metrics.bootstrap import Metric, ratio
from seqwright.tasks.ner.config import NerConfig
from seqwright.tasks.ner.records import Entity, NerVocabulary, TaggedAnswer, TaggedExample
from seqwright.tasks.ner.tags import OUTSIDE, Span, token_spans
from seqwright.tasks.ner.token_rules import TokenRules


def score(examples: Sequence[TaggedExample], taggings: Sequence[TaggedAnswer]) -> dict[str, Metric]:
    """Exact-match span scores, as in conlleval: start, end and label must all be correct."""
    pairs = [
        (set(e.spans), set(e.annotated_part(t).spans))
        for e, t in zip(examples, taggings, strict=True)
    ]
    correct, gold, predicted = np.array([(len(a & b), len(a), len(b)) for a, b in pairs]).T
    if examples[0].plain:
        return {"accuracy": ratio(correct, gold, "percent of tokens with the right tag")}
    return {
        "f1": ratio(2 * correct, gold + predicted, "harmonic mean of precision and recall"),
        "precision": ratio(
            correct, predicted, "percent of the entities found that are exactly right"
        ),
        "recall": ratio(correct, gold, "percent of the true entities that were found exactly"),
    }


def errors(gold: Sequence[Span], predicted: Sequence[Span]) -> Iterator[str]:
    """Yield an error type for each gold span that was missed, and for each spurious prediction."""
    for span in set(gold) - set(predicted):
        overlapping = [other for other in predicted if _overlap(span, other)]
        if not overlapping:
            yield "missed altogether"
        elif overlapping[0][:2] == span[:2]:
            yield "right boundaries, wrong label"
        elif any(other.label == span.label for other in overlapping):
            yield "right label, wrong boundaries"
        else:
            yield "wrong label and boundaries"
    for span in set(predicted) - set(gold):
        if not any(_overlap(span, other) for other in gold):
            yield "found where there is none"


def most_frequent_tags(
    train: Iterable[TaggedExample], examples: Sequence[TaggedExample], rules: TokenRules
) -> list[TaggedAnswer]:
    """The baseline: each word's most frequent tag, or the most frequent overall if it is unseen."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    overall = Counter[str]()
    for example in train:
        offsets = example.tokens or rules.offsets(example.text)
        for (start, end), tag in zip(offsets, _tags(example, offsets), strict=True):
            seen[example.text[start:end]][tag] += 1
            overall[tag] += 1
    top_tag = {word: tags.most_common(1)[0][0] for word, tags in seen.items()}
    fallback = overall.most_common(1)[0][0]

    taggings = []
    for example in examples:
        offsets = example.tokens or rules.offsets(example.text)
        tags = [top_tag.get(example.text[start:end], fallback) for start, end in offsets]
        entities = [
            entity_at(example.text, offsets[first][0], offsets[after - 1][1], label, 1.0)
            for first, after, label in token_spans(tags, example.plain)
        ]
        taggings.append(TaggedAnswer(example.text, entities))
    return taggings


def entity_at(text: str, start: int, end: int, label: str, score: float) -> Entity:
    return Entity(int(start), int(end), label, text[start:end], round(float(score), 6))


def _tags(example: TaggedExample, offsets: Sequence[tuple[int, int]]) -> list[str]:
    tags = [OUTSIDE] * len(offsets)
    for first, after, label in example.token_spans(offsets):
        iob = [f"B-{label}"] + [f"I-{label}"] * (after - first - 1)
        tags[first:after] = [label] if example.plain else iob
    return tags


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


Scored: TypeAlias = Evaluation[NerConfig, TaggedExample, NerVocabulary, TaggedAnswer]


class NerScorer(Scorer[NerConfig, TaggedExample, NerVocabulary, TaggedAnswer]):
    baseline_name = "each word's most frequent tag in the training data"
    score = staticmethod(score)

    def metric_names(self, vocabulary: NerVocabulary) -> list[str]:
        if vocabulary.tag_set.plain:
            return ["accuracy", "accuracy_raw_text"]
        return ["f1", "precision", "recall", "f1_raw_text"]

    def baseline(self, evaluation: Scored) -> list[TaggedAnswer]:
        rules = evaluation.vocabulary.rules
        return most_frequent_tags(evaluation.train, evaluation.examples, rules)

    def extra_metrics(self, evaluation: Scored) -> dict[str, Metric]:
        examples = evaluation.examples
        if not any(example.tokens for example in examples):
            return {}
        raw = cast(list[TaggedAnswer], evaluation.predictor.predict([e.text for e in examples]))
        name, metric = next(iter(self.score(examples, raw).items()))
        description = f"{name} when the model must find the tokens itself, as in use"
        return {f"{name}_raw_text": Metric(metric.counts, metric.formula, description)}
