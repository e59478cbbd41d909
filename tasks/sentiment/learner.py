"""Feeding the classifier."""

from collections.abc import Iterator, Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared import text_ops
from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import ArrayCache, Arrays, BucketedBatches
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.export.calling import Export
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.bag import fit_bags
from seqwright.tasks.sentiment.calibration import calibrate
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.model import Classifier
from seqwright.tasks.sentiment.records import (
    Labelled,
    SentimentVocabulary,
    linear_model_pairs,
    training_pairs,
)
from seqwright.tasks.sentiment.serving import classifier_serving


class SentimentLearner(Learner[Labelled]):
    def __init__(self, config: SentimentConfig, vocabulary: SentimentVocabulary) -> None:
        self._config, self._vocabulary = config, vocabulary
        self._table = text_ops.lookup_table(vocabulary.words)
        self.model = Classifier(config.model, vocabulary)
        self._serving = classifier_serving(self.model, self._table, vocabulary, config.model)
        shares = np.array(vocabulary.counts) / np.mean(vocabulary.counts)
        self._label_weights = 1 / shares if config.model.balance else np.ones_like(shares)

    def prepare(self, train: Split[Labelled]) -> None:
        if self._config.model.bag:
            texts, labels = linear_model_pairs(train, self._vocabulary)
            fit_bags(self.model, texts, labels, self._config.model)

    def batches(self, train: Split[Labelled]) -> BucketedBatches:
        pairs = chunks(training_pairs(train), 2048)
        encoded = (example for chunk in pairs for example in self._encode(chunk))
        return BucketedBatches(ArrayCache(encoded), self._config.training)

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        logits, _ = self.model(batch["words"], batch["affixes"], training=True)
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
        fitted = calibrate(logits.astype(np.float64), labels, -np.log(self._label_weights))
        self.model.trust.assign(fitted.trust)
        self.model.prior.assign(fitted.prior)
        if self._config.model.balance:
            self.model.favour.assign(fitted.favour)

    def serving(self) -> Serving:
        return self._serving

    def _encode(self, pairs: Sequence[tuple[str, str]]) -> Iterator[Arrays]:
        tokens = features.tokenize(tf.constant([text for text, _ in pairs]))
        words = text_ops.rows(tf.ragged.map_flat_values(self._table.lookup, tokens))
        affixes = text_ops.rows(features.affix_ids(tokens, self._config.model.affixes))
        for (_, name), word_ids, affix_ids in zip(pairs, words, affixes, strict=True):
            label = np.array([self._vocabulary.label_id(name)], np.int32)
            weight = self._label_weights[label].astype(np.float32)
            yield {"words": word_ids, "affixes": affix_ids, "label": label, "weight": weight}
