"""The classifier on a pretrained encoder: two dense layers over the first position's vector."""

from collections.abc import Iterator, Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared import text_ops
from seqwright.shared.contract import Tensor
from seqwright.shared.data.batching import Encoded
from seqwright.shared.export.grouping import map_by_length
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.layers import Dropout
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.encoder import HEADS, PIECES_AT_ONCE, PretrainedEncoder
from seqwright.shared.pretrained.encoder_spec import EncoderSpec
from seqwright.shared.pretrained.tokenizers import make_tokenizer
from seqwright.shared.pretrained.weights import Weights
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.learner import ClassifierLearner
from seqwright.tasks.sentiment.model import Calibrated
from seqwright.tasks.sentiment.records import Labelled, SentimentVocabulary
from seqwright.tasks.sentiment.serving import Explanation, classifier_serving

_HEAD = {  # the first layer's activation, and transformers' names for the two
    "bert": ("tanh", "pooler.dense", "classifier"),
    "distilbert": ("relu", "pre_classifier", "classifier"),
    "xlm-roberta": ("tanh", "classifier.dense", "classifier.out_proj"),
}


class PretrainedClassifier(Calibrated):
    def __init__(self, encoder: PretrainedEncoder, labels: int, dropout: float) -> None:
        super().__init__(labels)
        self.encoder, units = encoder, encoder.spec.units
        small = keras.initializers.RandomNormal(0, 0.02)
        self.pool = keras.layers.Dense(units, _HEAD[encoder.spec.kind][0])
        self.drop = Dropout(dropout)
        self.classify = keras.layers.Dense(
            max(labels, 1), kernel_initializer=small, dtype="float32"
        )

        self.pool.build((None, units))
        self.classify.build((None, units))
        self.built = True

    def call(self, pieces: Tensor, training: bool = False) -> Tensor:
        def head(first: Tensor) -> Tensor:
            return self.classify(self.drop(self.pool(first), training=training))

        return self.encoder.per_text(pieces, head, training)

    def load(self, weights: Weights, checkpoint: Checkpoint) -> None:
        self.encoder.load(weights)
        _, pool, classify = _HEAD[checkpoint.kind]
        has_head = checkpoint.has_head("SequenceClassification")
        if has_head or f"{pool}.weight" in weights:
            weights.fill(self.pool.weights, pool)
        if has_head:
            weights.fill(self.classify.weights, classify)
        weights.leave(r"pooler\." if has_head else HEADS)  # XLM-R saves a pooler and never uses it


class PretrainedLearner(ClassifierLearner):
    usual_trust = (0.9, 0.0)

    def __init__(
        self, config: SentimentConfig, vocabulary: SentimentVocabulary, base: EncoderSpec
    ) -> None:
        super().__init__(config, vocabulary)
        self._tokenizer = tokenizer = make_tokenizer(base)
        ends, dropout = (tokenizer.first, tokenizer.last), config.model.dropout
        encoder = PretrainedEncoder(base, ends, config.training.frozen_layers, dropout)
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
