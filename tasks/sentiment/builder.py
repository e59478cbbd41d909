"""The classifier's labels and words: from the data, from a checkpoint, or from both."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import regex

from seqwright.shared.contract import Builder, Learner, PretrainedHead
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.vocabulary import EMPTY, nfkc_casefold
from seqwright.shared.errors import UserError, quoted
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.protocols import TextEncoder
from seqwright.shared.models.registry import Backbone
from seqwright.shared.models.sentence_embedding import read_sentence_embedding
from seqwright.shared.tokenizers.reading import read_tokenizer
from seqwright.shared.training.transfer import merge_labels
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.records import (
    TOKEN,
    Labelled,
    SentimentVocabulary,
    label_key,
    label_number,
    with_phrases,
)

MAX_LABELS = 2000
PRECISION_STEPS = 1001


class SentimentBuilder(Builder[SentimentConfig, Labelled, SentimentVocabulary]):
    vocabulary_type = SentimentVocabulary

    def extend_vocabulary(
        self, known: SentimentVocabulary | None, train: Split[Labelled], config: SentimentConfig
    ) -> SentimentVocabulary:
        """Where both have a label, it is spelt as in the new data."""
        known, found = known or SentimentVocabulary((), (), EMPTY), _count_labels(train)
        kept = () if config.training.new_head else known.labels
        spelling = {label_key(label): label for label in (*kept, *found)}
        keys = merge_labels(list(map(label_key, kept)), list(map(label_key, found)))
        labels = tuple(spelling[key] for key in keys)
        has_sets = any(example.label_set is not None for example in train)
        words = sum(map(len, train))
        buckets = min(2 ** (4 * words + 1023).bit_length(), 2**18, 2**23 // len(labels))
        return replace(
            known,
            labels=labels,
            counts=tuple(found.get(label, 0) for label in labels),
            multi_label=has_sets or (known.multi_label and bool({*map(label_key, kept)} & {*keys})),
            piece_buckets=buckets if config.model.bag else 0,
            bag_rows=_bag_rows(train),
            precision_steps=PRECISION_STEPS,
        )

    def labels(self, vocabulary: SentimentVocabulary) -> list[str]:
        return list(map(label_key, vocabulary.labels))

    def finalize_vocabulary(
        self, vocabulary: SentimentVocabulary, train: Split[Labelled], config: SentimentConfig
    ) -> SentimentVocabulary:
        from seqwright.tasks.sentiment.scratch import word_frequencies

        found = word_frequencies(train).vocabulary(config.model.words)
        return replace(vocabulary, words=vocabulary.words.extended(found))

    def check(
        self, split: Split[Labelled], vocabulary: SentimentVocabulary, findings: Findings
    ) -> None:
        separators = {  # of the labels that seem to join another label to something
            name: separator
            for name in vocabulary.labels
            for separator in "#|;,"
            if separator in name
            and any(vocabulary.label_id(part) >= 0 for part in name.split(separator))
            and label_number(name) is None
        }
        for example in split:
            for name in example.label_names:
                if (label := vocabulary.label_id(name)) < 0:
                    findings.unknown_label(name, example.origin)
                elif 0 < vocabulary.counts[label] < 3:
                    problem = f"the label {name!r} is too rare to learn; is it mistyped?"
                    findings.warn(problem, example.origin)
                if separator := separators.get(name):
                    problem = f"a label may be several; if so, give --label-separator {separator!r}"
                    findings.warn(problem, example.origin)
            if example.label_set is not None and not vocabulary.multi_label:
                problem = "several labels or none, which counts as an error: the model gives one"
                findings.warn(problem, example.origin)

    def learner(
        self, config: SentimentConfig, vocabulary: SentimentVocabulary
    ) -> Learner[Labelled]:
        from seqwright.tasks.sentiment.scratch import SentimentLearner

        return SentimentLearner(config, vocabulary)


class SentimentHead(PretrainedHead[SentimentConfig, Labelled, SentimentVocabulary]):
    protocol, class_suffix = TextEncoder, "SequenceClassification"

    def from_pretrained(
        self, checkpoint: Checkpoint, config: SentimentConfig
    ) -> tuple[SentimentVocabulary, Backbone]:
        labels = tuple(checkpoint.labels) if checkpoint.has_head(self.class_suffix) else ()
        kind = checkpoint.config.get("problem_type")
        if labels and (kind == "regression" or (len(labels) == 1 and not kind)):
            raise checkpoint.refusal("Its head gives a number.", "Use a model that gives labels.")
        multi_label = bool(labels) and kind == "multi_label_classification"
        embedding = None if labels else read_sentence_embedding(checkpoint)
        vocabulary = SentimentVocabulary(labels, (0,) * len(labels), EMPTY, multi_label, embedding)
        return vocabulary, Backbone.of(checkpoint, read_tokenizer(checkpoint))

    def learner(
        self, config: SentimentConfig, vocabulary: SentimentVocabulary, backbone: Backbone
    ) -> Learner[Labelled]:
        from seqwright.tasks.sentiment.pretrained import PretrainedLearner

        return PretrainedLearner(config, vocabulary, backbone)


def trial_loss(
    learner: Any, vocabulary: SentimentVocabulary, examples: Sequence[Labelled]
) -> float:
    """The held-out cross-entropy of a linear probe on a frozen encoder, for `--from auto`."""
    from seqwright.tasks.sentiment.probe import Penalty, Probe

    targets = vocabulary.targets(examples, balance=False)
    offsets = np.zeros(targets.values.shape)
    return Probe(examples, targets, learner.embeddings(examples), [], offsets).loss(Penalty())


def add_words(
    vocabulary: SentimentVocabulary, words: Sequence[str], config: SentimentConfig
) -> SentimentVocabulary:
    keys = map(nfkc_casefold, words)
    return replace(vocabulary, words=vocabulary.words.extended_to(keys, config.model.words))


def _bag_rows(train: Split[Labelled]) -> int:
    """Room for the n-grams that recur. A distinct word brings about seven."""
    words = regex.compile(TOKEN).findall
    return 12 * len({word for example in train for word in words(example.text.lower())}) + 1024


def _count_labels(train: Split[Labelled]) -> dict[str, int]:
    """Each label in its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for example in with_phrases(train):
        for name in example.label_names:
            spellings[label_key(name)][name] += 1
    groups = [spellings[key] for key in sorted(spellings)]
    counts = {group.most_common(1)[0][0]: group.total() for group in groups}
    _require_usable(list(counts), sum(counts.values()), Path(next(iter(train)).origin.file))
    return counts


def _require_usable(labels: Sequence[str], texts: int, file: Path) -> None:
    if len(labels) < 2:
        cause = f"Every training text has the label {quoted(labels[0])}."
        raise UserError(cause, "Add texts with another label, or check --label-column.", file)
    if len(labels) > min(MAX_LABELS, max(10, texts // 2)):
        cause = (
            f"There are {len(labels):,} labels for {texts:,} texts, such as {quoted(labels[0])}."
        )
        remedy = (
            f"Labels must recur, and be at most {MAX_LABELS:,}. Check --label-column or, if a cell "
            "holds several, give --label-separator."
        )
        raise UserError(cause, remedy, file)
