"""The `ner` task."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.contract import Learner, Task
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.vocabulary import folded
from seqwright.shared.errors import Origin, UserError
from seqwright.shared.export.calling import Export, Outputs
from seqwright.shared.metrics import Metric
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.encoder_spec import ENCODERS
from seqwright.shared.report.blocks import Section
from seqwright.tasks.ner import report, scoring, vocabularies
from seqwright.tasks.ner.config import NerConfig
from seqwright.tasks.ner.named_sets import NAMED_SETS
from seqwright.tasks.ner.reading import read_tagged
from seqwright.tasks.ner.records import NerVocabulary, Tagged, Tagging
from seqwright.tasks.ner.report import Scored


class Ner(Task[NerConfig, Tagged, NerVocabulary, Tagging]):
    name = "ner"
    summary = "Finds named entities in text, or tags each word."
    folder = Path(__file__).parent
    named_sets = NAMED_SETS
    example_input = "Ada Okafor flew to Lisbon on Monday."
    baseline_name = "each word's most frequent tag in the training data"
    length_unit = "words"
    word_size = "word_size"
    architectures, head = ENCODERS, "TokenClassification"
    config_type, example_type, vocabulary_type = NerConfig, Tagged, NerVocabulary

    def read(self, source: Source, config: NerConfig, findings: Findings) -> Iterator[Tagged]:
        return read_tagged(source, config.data, findings)

    def vocabulary(self, train: Split[Tagged], config: NerConfig) -> NerVocabulary:
        return vocabularies.learnt(train)

    def converted(self, checkpoint: Checkpoint, config: NerConfig) -> NerVocabulary:
        return vocabularies.converted(checkpoint, checkpoint.has_head(self.head))

    def adapted(
        self, earlier: NerVocabulary, train: Split[Tagged], config: NerConfig
    ) -> NerVocabulary:
        return vocabularies.adapted(earlier, train)

    def completed(
        self, vocabulary: NerVocabulary, train: Split[Tagged], config: NerConfig
    ) -> NerVocabulary:
        if vocabulary.base:
            return vocabulary
        return vocabularies.with_tokens(vocabulary, train, config.model.words)

    def with_words(
        self, vocabulary: NerVocabulary, words: Sequence[str], config: NerConfig
    ) -> NerVocabulary:
        keys = (re.sub("[1-9]", "0", folded(word)) for word in words)  # as `features.word_key`
        return replace(vocabulary, words=vocabulary.words.topped_up(keys, config.model.words))

    def check(self, split: Split[Tagged], vocabulary: NerVocabulary, findings: Findings) -> None:
        for doubt in vocabulary.tag_set.doubts():
            findings.warn(doubt, Origin(""))
        for example in split:
            if example.plain != vocabulary.tag_set.plain:
                cause = "Span tags such as B-PER are mixed with plain tags."
                raise UserError(
                    cause, "Use one kind in all files; see --tag-column.", example.origin
                )
            for label in sorted({s.label for s in example.spans} - {*vocabulary.tag_set.labels}):
                findings.unknown_label(label, example.origin)
            if not example.tokens:
                edges = {edge for token in vocabulary.rules.offsets(example.text) for edge in token}
                if any(not {span.start, span.end} <= edges for span in example.spans):
                    problem = "a span cuts a token: training widens it, and scoring counts a miss"
                    findings.warn(problem, example.origin)

    def learner(self, config: NerConfig, vocabulary: NerVocabulary) -> Learner[Tagged]:
        from seqwright.tasks.ner.learner import NerLearner

        return NerLearner(config, vocabulary)

    def predict(self, export: Export, texts: Sequence[str], config: NerConfig) -> list[Tagging]:
        rows = export.rows("serving_default", text=list(texts))
        return [
            _tagging(text, row, [token.decode() for token in row["tokens"] if token])
            for text, row in zip(texts, rows, strict=True)
        ]

    def attempt(
        self, export: Export, examples: Sequence[Tagged], config: NerConfig
    ) -> list[Tagging]:
        """Examples that come with tokens are tagged on those, as published scores are."""
        raw = iter(self.predict(export, [e.text for e in examples if not e.tokens], config))
        rows = iter(export.rows("tag_tokens", tokens=[e.words for e in examples if e.tokens]))
        return [
            _tagging(e.text, next(rows), e.words, e.tokens) if e.tokens else next(raw)
            for e in examples
        ]

    def baseline(self, evaluation: Scored) -> list[Tagging]:
        rules = evaluation.vocabulary.rules
        return scoring.most_frequent_tags(evaluation.train, evaluation.examples, rules)

    def metric_names(self, vocabulary: NerVocabulary) -> list[str]:
        if vocabulary.tag_set.plain:
            return ["accuracy", "accuracy_raw_text"]
        return ["f1", "precision", "recall", "f1_raw_text"]

    def score(
        self, examples: Sequence[Tagged], predictions: Sequence[Tagging]
    ) -> dict[str, Metric]:
        return scoring.score(examples, predictions)

    def further_scores(self, evaluation: Scored) -> dict[str, Metric]:
        examples = evaluation.examples
        if not any(example.tokens for example in examples):
            return {}
        raw = self.predict(evaluation.export, [e.text for e in examples], evaluation.config)
        name, metric = next(iter(self.score(examples, raw).items()))
        meaning = f"{name} when the model must find the tokens itself, as in use"
        return {f"{name}_raw_text": Metric(metric.counts, metric.formula, meaning)}

    def sections(self, evaluation: Scored) -> Iterable[Section]:
        return report.sections(evaluation)


def _tagging(
    text: str, row: Outputs, tokens: Sequence[str], offsets: Sequence[tuple[int, int]] | None = None
) -> Tagging:
    """An answer from a row of outputs. With `offsets`, the row counts in those tokens."""
    entities = []
    for start, end, label, score in zip(
        row["start"], row["end"], row["label"], row["score"], strict=True
    ):
        if label:
            if offsets:
                start, end = offsets[start][0], offsets[end - 1][1]
            entities.append(scoring.entity_at(text, start, end, label.decode(), score))
    return Tagging(text, entities, list(tokens), [tag.decode() for tag in row["tags"] if tag])
