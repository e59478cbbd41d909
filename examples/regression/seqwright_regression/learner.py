"""The model: each word has a weight, and a text's value is the sum of its words'."""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import ArrayCache, BucketedBatches
from seqwright.shared.data.examples import Split
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.text import text_ops
from seqwright.shared.training.losses import masked_sum
from seqwright_regression.task import RegressionConfig, RegressionVocabulary, Valued


class RegressionLearner(Learner[Valued]):
    def __init__(self, config: RegressionConfig, vocabulary: RegressionVocabulary) -> None:
        self._config, self._scale = config, vocabulary.scale
        self._table = text_ops.lookup_table(vocabulary.words)
        embedding = keras.layers.Embedding(len(vocabulary.words), 1, "zeros")
        self.model = keras.Sequential([keras.Input((), dtype="int32"), embedding])

    def batches(self, train: Split[Valued]) -> BucketedBatches:
        rows = text_ops.rows(self._ids(tf.constant([example.text for example in train])))
        encoded = (
            (e.origin, {"ids": ids, "target": np.array([e.value / self._scale], np.float32)})
            for e, ids in zip(train, rows, strict=True)
        )
        return BucketedBatches(ArrayCache(encoded), self._config.training)

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        ids = batch["ids"]  # [batch, time], padded with 0
        weights = tf.reshape(self.model(tf.reshape(ids, [-1])), tf.shape(ids))
        predicted = tf.reduce_sum(tf.where(ids > 0, tf.cast(weights, tf.float32), 0.0), axis=1)
        return masked_sum(tf.square(predicted - batch["target"][:, 0]), ids[:, 0] > 0)

    def serving(self) -> Serving:
        @signature(text=TEXTS)
        def serving_default(text: Tensor) -> dict[str, Tensor]:
            weights = tf.ragged.map_flat_values(self.model, self._ids(text))
            return {"value": tf.reduce_sum(weights, axis=[1, 2]) * self._scale}

        return Serving({"serving_default": serving_default}, [self._table])

    def _ids(self, texts: Tensor) -> Tensor:
        return tf.ragged.map_flat_values(self._table.lookup, tf.strings.split(texts))
