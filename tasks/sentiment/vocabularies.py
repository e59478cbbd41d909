"""The classifier's labels and words: from the data, from a checkpoint, or from both."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.console import say
from seqwright.shared.data.examples import Split
from seqwright.shared.data.vocabulary import EMPTY
from seqwright.shared.errors import UserError, quoted
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.encoder_spec import EncoderSpec
from seqwright.shared.pretrained.inheriting import merged_labels
from seqwright.shared.runtime import start_tensorflow
from seqwright.tasks.sentiment.records import (
    Labelled,
    SentimentVocabulary,
    label_key,
    with_phrases,
)

MAX_LABELS = 2000


def learnt(train: Split[Labelled]) -> SentimentVocabulary:
    labels = _count_labels(train)
    return SentimentVocabulary(tuple(labels), tuple(labels.values()), EMPTY)


def converted(checkpoint: Checkpoint, has_head: bool) -> SentimentVocabulary:
    labels = tuple(checkpoint.labels) if has_head else ()
    if has_head:
        checkpoint.require(problem_type=[None, "single_label_classification"])
    if len(labels) == 1:
        raise checkpoint.refusal("Its head gives one number.", "Use a model that chooses a label.")
    return SentimentVocabulary(labels, (0,) * len(labels), EMPTY, EncoderSpec.of(checkpoint))


def adapted(earlier: SentimentVocabulary, train: Split[Labelled]) -> SentimentVocabulary:
    """Where both have a label, it is spelt as in the new data."""
    found = _count_labels(train)
    spelling = {label_key(label): label for label in (*earlier.labels, *found)}
    keys = merged_labels(
        *([label_key(label) for label in side] for side in (earlier.labels, found))
    )
    labels = tuple(spelling[key] for key in keys)
    if earlier.labels and label_key(earlier.labels[0]) not in keys:
        say("The data has none of the model's labels, so the model gets a new head.")
    return replace(earlier, labels=labels, counts=tuple(found.get(x, 0) for x in labels))


def with_tokens(
    known: SentimentVocabulary, train: Split[Labelled], limit: int
) -> SentimentVocabulary:
    start_tensorflow()
    from seqwright.tasks.sentiment.learner import word_frequencies

    found = word_frequencies(train).vocabulary(limit)
    return replace(known, words=known.words.extended(found))


def _count_labels(train: Split[Labelled]) -> dict[str, int]:
    """Each label in its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for example in with_phrases(train):
        spellings[label_key(example.label)][example.label] += 1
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
        remedy = f"Check --label-column. Labels must recur, and be at most {MAX_LABELS:,}."
        raise UserError(cause, remedy, file)
