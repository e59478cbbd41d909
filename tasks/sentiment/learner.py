"""Feeding the classifier."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import ArrayCache, BucketedBatches, Encoded
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.data.recurrence import DocumentFrequencies, distinct
from seqwright.shared.export.runtime import Export
from seqwright.shared.text import text_ops
from seqwright.shared.text.word_vectors import WordTable
from seqwright.shared.training.transfer import copy_outputs, copy_weights
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.bag import fit_bags
from seqwright.tasks.sentiment.calibration import calibrate
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.model import Classifier
from seqwright.tasks.sentiment.records import (
    Labelled,
    SentimentVocabulary,
    label_key,
    linear_model_pairs,
    with_phrases,
)
from seqwright.tasks.sentiment.serving import classifier_serving, explainer


class ClassifierLearner(Learner[Labelled]):
    """All that does not depend on the network: labels, their weights, and calibration."""

    usual_trust: tuple[float, float]
    """In the network and in the bag."""
    _serving: Serving

    def __init__(self, config: SentimentConfig, vocabulary: SentimentVocabulary) -> None:
        self._config, self._vocabulary = config, vocabulary
        counts = np.maximum(vocabulary.counts or [0], 1)  # a checkpoint brings no examples
        self._label_weights = (
            counts.mean() / counts if config.model.balance else np.ones(len(counts))
        )

    @abstractmethod
    def features(self, texts: Tensor) -> dict[str, Tensor]:
        """Ragged ids [batch, ...] for the model, by the names of its arguments."""

    @abstractmethod
    def logits(self, batch: Mapping[str, Tensor]) -> Tensor: ...

    def warm_start(self, earlier: Self) -> None:
        new, old = self.model, earlier.model
        refitted = [weight for bag in getattr(new, "bags", ()) for weight in bag.weights]
        copy_weights(new, old, but=[*new.classify.weights, new.prior, new.favour, *refitted])
        names, earlier_names = (list(map(label_key, x._vocabulary.labels)) for x in (self, earlier))
        copy_outputs(new.classify, names, old.classify, earlier_names)

    def batches(self, train: Split[Labelled]) -> BucketedBatches:
        return BucketedBatches(ArrayCache(self.encoded(train)), self._config.training)

    def encoded(self, train: Split[Labelled]) -> Iterator[Encoded]:
        for group in chunks(with_phrases(train), 2048):
            yield from self._encode(group)

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        logits = self.logits(batch)
        each = keras.ops.sparse_categorical_crossentropy(batch["label"][:, 0], logits, True)
        weights = batch["weight"][:, 0]
        return Loss(tf.reduce_sum(each * weights), tf.math.count_nonzero(weights))

    def calibrate(self, dev: Sequence[Labelled]) -> None:
        known = [example for example in dev if self._vocabulary.label_id(example.label) >= 0]
        if not known:
            return
        rows = Export(self._serving.signatures).rows("explain", text=[e.text for e in known])
        logits = np.array(
            [[row[path] for row in rows] for path in ("network_logits", "bag_logits")]
        )
        labels = np.array([self._vocabulary.label_id(example.label) for example in known])
        log_prior = -np.log(self._label_weights)
        fitted = calibrate(logits.astype(np.float64), labels, log_prior, self.usual_trust)
        self.model.trust.assign(fitted.trust)
        self.model.prior.assign(fitted.prior)
        if self._config.model.balance:
            self.model.favour.assign(fitted.favour)

    def serving(self) -> Serving:
        return self._serving

    def _encode(self, examples: Sequence[Labelled]) -> Iterator[Encoded]:
        ids = self.features(tf.constant([example.text for example in examples]))
        for example, *rows in zip(examples, *map(text_ops.rows, ids.values()), strict=True):
            label = np.array([self._vocabulary.label_id(example.label)], np.int32)
            wanted = {"label": label, "weight": self._label_weights[label].astype(np.float32)}
            yield example.origin, dict(zip(ids, rows, strict=True)) | wanted


class SentimentLearner(ClassifierLearner):
    usual_trust = (0.3, 0.8)

    def __init__(self, config: SentimentConfig, vocabulary: SentimentVocabulary) -> None:
        super().__init__(config, vocabulary)
        self._table = text_ops.lookup_table(vocabulary.words)
        self.model = Classifier(config.model, vocabulary)
        explain = explainer(self.model, self._table, config.model)
        self._serving = classifier_serving(self.model, explain, [self._table], vocabulary)

    def word_table(self) -> WordTable:
        return WordTable(self._vocabulary.words.entries, self.model.words.embeddings, spread=0.3)

    def on_train_begin(self, train: Split[Labelled]) -> None:
        if self._config.model.bag:
            texts, labels = linear_model_pairs(train, self._vocabulary)
            sampled = set(texts)
            documents = [e.text for e in distinct(e for e in train if e.text in sampled)]
            fit_bags(self.model, texts, labels, documents, self._config.model)

    def encoded(self, train: Split[Labelled]) -> Iterator[Encoded]:
        """No row is trained for a word or an affix that only one example has. Such an affix gets a
        random row, as in effect an unseen one does."""
        frozen = word_frequencies(train).frozen_ids(self._vocabulary.words)
        affixes = DocumentFrequencies(
            row.ravel().tolist()
            for tokens in _distinct_tokens(train)
            for row in text_ops.rows(self._affix_hashes(tokens))
        )
        random, rows = np.random.default_rng(self._config.training.seed), self._config.model.affixes
        for origin, ids in super().encoded(train):
            hashes = ids["affixes"]
            decoys = random.integers(rows, size=hashes.shape, dtype=hashes.dtype)
            affix_ids = np.where(affixes.recurs(hashes), hashes % rows, decoys)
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


def word_frequencies(train: Split[Labelled]) -> DocumentFrequencies[str]:
    return DocumentFrequencies(
        map(bytes.decode, row)
        for tokens in _distinct_tokens(train)
        for row in text_ops.rows(tokens)
    )


def _distinct_tokens(train: Split[Labelled]) -> Iterator[Tensor]:
    """Ragged [examples, tokens], in chunks. Phrases only repeat their example's words."""
    for chunk in chunks(distinct(train), 2048):
        yield features.tokenize(tf.constant([example.text for example in chunk]))
