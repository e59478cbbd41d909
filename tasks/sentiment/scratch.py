"""Training the classifier that starts from nothing, or from word vectors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.data.batching import Encoded
from seqwright.shared.data.examples import Split, map_chunks
from seqwright.shared.data.recurrence import DocumentFrequencies, distinct, is_among, recurring_ids
from seqwright.shared.text import text_ops
from seqwright.shared.text.word_vectors import WordTable
from seqwright.shared.training.logistic import Features, fit_logistic
from seqwright.shared.training.transfer import copy_weights
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.bag import CountNgrams, naive_bayes_scale
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.learner import ClassifierLearner
from seqwright.tasks.sentiment.model import Classifier
from seqwright.tasks.sentiment.records import (
    Labelled,
    SentimentVocabulary,
    linear_model_sample,
    with_phrases,
)
from seqwright.tasks.sentiment.serving import classifier_serving, explainer

BAG_SCALES = (0.6, 1.0)
"""Of words and of characters. A smaller scale is a stronger penalty, for the sparser features."""
LITTLE_DATA = 3000
"""Up to this many training examples, the development split joins the bags' last fit."""


class SentimentLearner(ClassifierLearner):
    usual_scales = (0.3, 0.8)
    _fitted_on: Sequence[Labelled] = ()

    def __init__(self, config: SentimentConfig, vocabulary: SentimentVocabulary) -> None:
        super().__init__(config, vocabulary)
        self._table = text_ops.lookup_table(vocabulary.words)
        self.model = Classifier(config.model, vocabulary)
        explain = explainer(self.model, self._table, config.model)
        self._serving = classifier_serving(
            self.model, explain, [self._table], vocabulary, config.decoding
        )

    def word_table(self) -> WordTable:
        return WordTable(
            self._vocabulary.words.entries, self.model.words.embeddings, init_stddev=0.3
        )

    def warm_start(self, earlier: Self) -> None:
        for layer in ("words", "affixes", "encoder", "pool"):
            copy_weights(getattr(self.model, layer), getattr(earlier.model, layer))
        self.copy_head(earlier)

    def fit_head(self, train: Split[Labelled]) -> None:
        examples = linear_model_sample(train)
        self.fit_bags(examples)
        self._fitted_on = examples if len(examples) <= LITTLE_DATA else ()

    def on_train_end(self, dev: Sequence[Labelled], is_trained: bool) -> None:
        if self._fitted_on:
            self.fit_bags([*self._fitted_on, *filter(self._vocabulary.knows, dev)])

    def fit_bags(self, examples: Sequence[Labelled]) -> None:
        if not self._config.model.bag:
            return
        probe, c = self.probe(examples), self._config.model.bag_freedom
        values, weights, multi_label = probe.targets
        blocks = [
            Features(bag.matrix, scale * naive_bayes_scale(bag.matrix, values, multi_label))
            for bag, scale in zip(probe.bags, BAG_SCALES, strict=True)
        ]
        if values.shape[1] == 2 and not multi_label:  # scikit-learn's C is for their difference
            c /= 2
        kernels, bias = fit_logistic(blocks, values, c, multi_label, weights, iterations=150)
        for tf_idf, bag, kernel in zip(probe.bags, self.model.bags, kernels, strict=True):
            tf_idf.store(bag, kernel)
            bag.bias.assign(bias / len(kernels))

    def ngram_counters(self) -> list[CountNgrams]:
        return [
            lambda texts, buckets: features.word_ngram_counts(features.tokenize(texts), buckets),
            lambda texts, buckets: features.character_ngram_counts(
                features.tokenize(texts), buckets
            ),
        ]

    def encoded(self, train: Split[Labelled]) -> Iterator[Encoded]:
        """No row is trained for a word or an affix that only one example has. Such an affix gets a
        random row, as in effect an unseen one does."""
        frozen = word_frequencies(train).frozen_ids(self._vocabulary.words)
        affixes = recurring_ids(
            np.concatenate(list(map(np.unique, text_ops.rows(self._affix_hashes(tokens)))))
            for tokens in _distinct_tokens(train)
        )
        random, rows = np.random.default_rng(self._config.training.seed), self._config.model.affixes
        for origin, ids in super().encoded(train):
            hashes = ids["affixes"]
            decoys = random.integers(rows, size=hashes.shape, dtype=hashes.dtype)
            affix_ids = np.where(is_among(hashes, affixes), hashes % rows, decoys)
            yield origin, {**ids, "affixes": affix_ids, "frozen": frozen[ids["words"]]}

    def features(self, texts: Tensor) -> dict[str, Tensor]:
        tokens = features.tokenize(texts)
        return {
            "words": tf.ragged.map_flat_values(self._table.lookup, tokens),
            "affixes": self._affix_hashes(tokens),
        }

    def logits(self, batch: Mapping[str, Tensor]) -> Tensor:
        return self.model(batch["words"], batch["affixes"], batch["frozen"], training=True)[0]

    def _affix_hashes(self, tokens: Tensor) -> Tensor:
        """Wide enough to tell affixes apart. Modulo the table's size, they are its rows."""
        rows = self._config.model.affixes
        return features.affix_ids(tokens, 2**31 // rows * rows)


def word_frequencies(train: Split[Labelled]) -> DocumentFrequencies:
    return DocumentFrequencies(
        map(bytes.decode, row)
        for tokens in _distinct_tokens(train)
        for row in text_ops.rows(tokens)
    )


def _distinct_tokens(train: Split[Labelled]) -> Iterator[Tensor]:
    """Ragged [examples, tokens], in chunks. Each labelled phrase of a tree is an example."""
    texts = (example.text for example in distinct(with_phrases(train)))
    return map_chunks(lambda chunk: features.tokenize(tf.constant(chunk)), texts, 4096)
