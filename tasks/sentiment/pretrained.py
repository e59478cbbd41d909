"""The classifier on a pretrained encoder: two dense layers over the first position's vector."""

from collections.abc import Iterator, Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.data.batching import Encoded
from seqwright.shared.export.grouping import map_by_length
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.layers import Dropout
from seqwright.shared.models.protocols import TextEncoder
from seqwright.shared.models.registry import Backbone
from seqwright.shared.models.weights import LINEAR, Weights
from seqwright.shared.models.windows import PIECES_AT_ONCE, SlidingWindows
from seqwright.shared.text import text_ops
from seqwright.shared.tokenizers.base import make_tokenizer
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.learner import ClassifierLearner
from seqwright.tasks.sentiment.model import Calibrated
from seqwright.tasks.sentiment.records import Labelled, SentimentVocabulary
from seqwright.tasks.sentiment.serving import Explanation, classifier_serving


class PretrainedClassifier(Calibrated):
    def __init__(self, encoder: SlidingWindows, labels: int, dropout: float) -> None:
        super().__init__(labels)
        self.encoder, units = encoder, encoder.network.units
        self.pool = encoder.network.sequence_head()
        small = keras.initializers.RandomNormal(0, 0.02)
        self.drop = Dropout(dropout)
        self.classify = keras.layers.Dense(
            max(labels, 1), kernel_initializer=small, dtype="float32"
        )

        self.classify.build((None, units))
        self.built = True

    def call(self, pieces: Tensor, training: bool = False) -> Tensor:
        pooled = self.encoder.per_text(pieces, self.pool, training, self.pool.first_only)
        return self.classify(self.drop(pooled, training=training))


class PretrainedLearner(ClassifierLearner):
    usual_trust = (0.9, 0.0)

    def __init__(
        self, config: SentimentConfig, vocabulary: SentimentVocabulary, backbone: Backbone
    ) -> None:
        super().__init__(config, vocabulary)
        self._tokenizer = tokenizer = make_tokenizer(backbone.tokenizer)
        dropout = config.model.dropout
        network = backbone.build(TextEncoder, dropout, config.training.frozen_layers)
        encoder = SlidingWindows(network, tokenizer.special_ids)
        self.model = PretrainedClassifier(encoder, len(vocabulary.labels), dropout)

        @signature(text=TEXTS)
        def explanation(text: Tensor) -> Explanation:
            """As for the other classifier, but there is no bag and no attention to show."""
            tokens, pieces = features.tokenize(text), self.features(text)["pieces"]
            logits = map_by_length(
                lambda group: self.model(text_ops.padded(tf.gather(pieces, group))),
                pieces.row_lengths(),
                PIECES_AT_ONCE,
                tf.zeros([0, self.model.classify.units]),
            )
            attention = tf.zeros_like(tokens, tf.float32)
            return Explanation(tokens, attention, logits, tf.zeros_like(logits))

        self._serving = classifier_serving(self.model, explanation, tokenizer.tables, vocabulary)

    def load_checkpoint(self, weights: Weights) -> None:
        model = self.model
        model.encoder.network.load_checkpoint(weights)
        if self._vocabulary.labels:
            model.pool.load_checkpoint(weights)
            weights.load([(model.classify, model.pool.classifier, LINEAR)])
        else:
            model.pool.dense.kernel.assign(np.eye(model.encoder.network.units))

    def features(self, texts: Tensor) -> dict[str, Tensor]:
        return {"pieces": self._tokenizer(text_ops.well_formed(texts)) + 1}

    def logits(self, batch: Mapping[str, Tensor]) -> Tensor:
        return self.model(batch["pieces"], training=True)

    def _encode(self, examples: Sequence[Labelled]) -> Iterator[Encoded]:
        """A step holds the activations of all its windows, so a text of more than two is learnt
        in parts, which share its weight."""
        two_windows = self.model.encoder.size + self.model.encoder.hop
        for origin, arrays in super()._encode(examples):
            count = max(1, -(-len(arrays["pieces"]) // two_windows))
            for part in np.array_split(arrays["pieces"], count):
                yield origin, {**arrays, "pieces": part, "weight": arrays["weight"] / count}
