"""Feeding the classifier."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared import text_ops
from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import ArrayCache, BucketedBatches, Encoded
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.export.calling import Export
from seqwright.shared.pretrained.inheriting import copy_outputs, copy_weights
from seqwright.shared.pretrained.vectors import WordTable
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

    def inherit(self, earlier: Self) -> None:
        new, old = self.model, earlier.model
        refitted = [weight for bag in getattr(new, "bags", ()) for weight in bag.weights]
        copy_weights(new, old, but=[*new.classify.weights, new.prior, new.favour, *refitted])
        names, earlier_names = (list(map(label_key, x._vocabulary.labels)) for x in (self, earlier))
        copy_outputs(new.classify, names, old.classify, earlier_names)

    def batches(self, train: Split[Labelled]) -> BucketedBatches:
        groups = chunks(with_phrases(train), 2048)
        encoded = (example for group in groups for example in self._encode(group))
        return BucketedBatches(ArrayCache(encoded), self._config.training)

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

    def prepare(self, train: Split[Labelled]) -> None:
        if self._config.model.bag:
            texts, labels = linear_model_pairs(train, self._vocabulary)
            fit_bags(self.model, texts, labels, self._config.model)

    def features(self, texts: Tensor) -> dict[str, Tensor]:
        tokens = features.tokenize(texts)
        return {
            "words": tf.ragged.map_flat_values(self._table.lookup, tokens),
            "affixes": features.affix_ids(tokens, self._config.model.affixes),
        }

    def logits(self, batch: Mapping[str, Tensor]) -> Tensor:
        return self.model(batch["words"], batch["affixes"], training=True)[0]
