"""Building the vocabulary from the corpus, from earlier vectors, or from both."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.contract import Builder, Learner
from seqwright.shared.data.examples import Split
from seqwright.shared.data.vocabulary import EMPTY, Vocabulary
from seqwright.shared.errors import UserError
from seqwright.tasks.embeddings.config import EmbeddingsConfig
from seqwright.tasks.embeddings.records import EmbeddingsVocabulary, Item, words_of

MIN_TOKENS, MIN_WORDS = 10_000, 20


class EmbeddingsBuilder(Builder[EmbeddingsConfig, Item, EmbeddingsVocabulary]):
    vocabulary_type = EmbeddingsVocabulary

    def extend_vocabulary(
        self, known: EmbeddingsVocabulary | None, train: Split[Item], config: EmbeddingsConfig
    ) -> EmbeddingsVocabulary:
        return count_words(train, config, known.words if known else EMPTY)

    def learner(self, config: EmbeddingsConfig, vocabulary: EmbeddingsVocabulary) -> Learner[Item]:
        from seqwright.tasks.embeddings.learner import EmbeddingsLearner

        return EmbeddingsLearner(config, vocabulary)


def count_words(
    train: Split[Item], config: EmbeddingsConfig, earlier: Vocabulary = EMPTY
) -> EmbeddingsVocabulary:
    pretokenized, counts = config.data.pretokenized, Counter[str]()
    for item in train:
        if item.kind != "passage":
            remedy = "Give questions to --test, and running text to --data."
            raise UserError("This is a file of questions, and no corpus.", remedy, item.origin)
        counts.update(words_of(item.text, pretokenized))
    found = Vocabulary.from_counts(counts, config.model.words, config.model.min_count)
    if len(train) and (counts.total() < MIN_TOKENS or len(found.entries) < MIN_WORDS):
        raise UserError(
            f"The corpus is too small to learn from: training would have {counts.total():,} "
            f"words, of which {len(found.entries):,} occur {config.model.min_count} times or more.",
            f"It needs {MIN_TOKENS:,} and {MIN_WORDS}; good vectors need millions of words.",
            Path(next(iter(train)).origin.file),
        )
    words = earlier.extended(found)
    return EmbeddingsVocabulary(words, tuple(counts[word] for word in words.entries), pretokenized)


def require_corpus(whole: Split[Item], config: EmbeddingsConfig) -> None:
    """Raise before splitting if the data is evaluation questions or far too little text."""
    if len(whole) < MIN_TOKENS // 50 or next(iter(whole)).kind != "passage":
        count_words(whole, config)


def add_words(
    vocabulary: EmbeddingsVocabulary, given: Sequence[str], config: EmbeddingsConfig
) -> EmbeddingsVocabulary:
    words = vocabulary.words.extended(Vocabulary(tuple(given), vocabulary.words.first_rare))
    unseen = (0,) * (len(words.entries) - len(vocabulary.counts))
    return replace(vocabulary, words=words, counts=vocabulary.counts + unseen)
