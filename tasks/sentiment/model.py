"""The classifier: two paths that each give logits, and a calibrated mix of them.

The network reads the words in order, and so can learn what "not" and "but" do; it needs much data
for that. The bag of n-grams is a logistic regression, which is hard to beat on little data.
"""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout, Pooling, SequenceEncoder, WordDropout
from seqwright.shared.layers.sequences import lengths_of
from seqwright.shared.training.freezing import embed
from seqwright.tasks.sentiment.config import SentimentModel
from seqwright.tasks.sentiment.features import Counts
from seqwright.tasks.sentiment.records import SentimentVocabulary


class NgramBag(keras.layers.Layer):
    """A linear model over TF-IDF vectors of unit length. `bag.py` fits its weights."""

    def __init__(self, buckets: int, rows: int, labels: int) -> None:
        """Most buckets are empty, so `row_of` points the others to fewer `rows`, counted from 1."""
        super().__init__(dtype="float32")
        self.buckets, self.rows = buckets, min(rows or buckets, buckets)
        self.idf = self.add_weight((self.rows,), "zeros", trainable=False, name="idf")
        self.kernel = self.add_weight((self.rows, labels), "zeros", trainable=False, name="kernel")
        self.bias = self.add_weight((labels,), "zeros", trainable=False, name="bias")
        self.row_of = None
        if self.rows < buckets:
            self.row_of = self.add_weight((buckets,), "zeros", trainable=False, name="row")
        self.built = True

    def logits(self, ngrams: Counts, batch: Tensor) -> Tensor:
        rows = ngrams.columns
        if self.row_of is not None:
            rows = ops.cast(ops.take(self.row_of, rows), "int32")
        values = (1 + ops.log(ngrams.counts)) * ops.take(self.idf, rows)
        norms = ops.sqrt(ops.segment_sum(values * values, ngrams.rows, batch))
        votes = values[:, None] * ops.take(self.kernel, rows, axis=0)
        summed = ops.segment_sum(votes, ngrams.rows, batch)  # [batch, labels]
        return summed / ops.maximum(norms, 1e-9)[:, None] + self.bias


class Calibrated(keras.Model):
    """What every classifier ends in. `calibration.py` fits these weights."""

    bags: Sequence[NgramBag]

    def __init__(self, vocabulary: SentimentVocabulary) -> None:
        super().__init__()
        self.multi_label, labels = vocabulary.multi_label, len(vocabulary.labels)

        def add(name: str, values: np.ndarray) -> keras.Variable:
            weight = self.add_weight(values.shape, "zeros", "float32", trainable=False, name=name)
            weight.assign(values)
            return weight

        self.logit_scales, self.prior = (
            add("logit_scales", np.ones(2)),
            add("prior", np.zeros(labels)),
        )
        if self.multi_label:
            self.thresholds = add("thresholds", np.full(labels, 0.5))
        else:
            self.class_weights = add("class_weights", np.ones(labels))
        steps = vocabulary.precision_steps
        self.precisions = add("precisions", np.linspace(0, 1, steps)) if steps else None

    def bag_logits(self, ngrams: Sequence[Counts], batch: Tensor) -> Tensor:
        return sum(bag.logits(counts, batch) for bag, counts in zip(self.bags, ngrams, strict=True))

    def mixed_logits(self, network_logits: Tensor, bag_logits: Tensor) -> Tensor:
        logits = self.logit_scales[0] * network_logits + self.logit_scales[1] * bag_logits
        return logits + self.prior

    def scores(self, network_logits: Tensor, bag_logits: Tensor) -> Tensor:
        """Calibrated probabilities [batch, labels]."""
        activation = ops.sigmoid if self.multi_label else ops.softmax
        return activation(self.mixed_logits(network_logits, bag_logits))

    def choose(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The labels that are given, as a mask [batch, labels], and the probability [batch] that
        exactly those are right."""
        if self.multi_label:
            chosen = scores >= self.thresholds
            return chosen, ops.prod(ops.where(chosen, scores, 1 - scores), axis=1)
        best = ops.argmax(scores * self.class_weights, axis=1)
        chosen = ops.equal(best[:, None], ops.arange(self.prior.shape[0]))
        return chosen, ops.sum(ops.where(chosen, scores, 0.0), axis=1)

    def precision_from(self, confidence: Tensor) -> Tensor:
        """How often answers that are at least this confident were right on held-out data."""
        if self.precisions is None:
            return confidence
        steps = self.precisions.shape[0]
        return ops.take(self.precisions, ops.cast(confidence * (steps - 1), "int32"))


class Classifier(Calibrated):
    def __init__(self, config: SentimentModel, vocabulary: SentimentVocabulary) -> None:
        words, labels = vocabulary.words, len(vocabulary.labels)
        super().__init__(vocabulary)
        self.forget = WordDropout(config.word_dropout, config.rare_word_dropout, words.first_rare)
        self.words = keras.layers.Embedding(len(words), config.word_size)
        self.affixes = keras.layers.Embedding(config.affixes, config.word_size)
        self.drop = Dropout(config.dropout)
        self.encoder = SequenceEncoder.from_settings(config)
        self.pool = Pooling(config.pooling, config.bidirectional and self.encoder.is_recurrent)
        self.classify = keras.layers.Dense(labels, dtype="float32")

        self.buckets = min(2**18, 2**23 // labels) if config.bag else 1
        self.bags = [NgramBag(self.buckets, vocabulary.bag_rows, labels) for _ in range(2)]

        self.words.build()
        self.affixes.build()
        self.encoder.build((None, None, config.word_size))
        self.pool.build((None, None, self.encoder.width))
        self.classify.build((None, self.encoder.width))
        self.built = True

    def call(
        self, words: Tensor, affixes: Tensor, frozen: Tensor | None = None, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The network: ids [batch, time] and [batch, time, affixes] to logits [batch, labels] and
        each word's share in them, [batch, time]. `frozen` words get no gradient."""
        lengths = lengths_of(words)
        vectors = embed(self.words, self.forget(words, training=training), frozen)
        vectors += ops.mean(self.affixes(affixes), axis=2)
        encoded = self.encoder(self.drop(vectors, training=training), lengths, training=training)
        pooled, attention = self.pool(encoded, lengths)
        return self.classify(self.drop(pooled, training=training)), attention
