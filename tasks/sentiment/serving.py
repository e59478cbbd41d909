"""The classifier's export: a text in, a label and calibrated scores out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.export.grouping import empty_ragged, map_by_length
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.text import text_ops
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.config import SentimentModel
from seqwright.tasks.sentiment.model import Calibrated, Classifier
from seqwright.tasks.sentiment.records import SentimentVocabulary

TOKENS_AT_ONCE = 8192
"""Tokens, with their padding, that go through the network together."""


class Explanation(NamedTuple):
    """What each path makes of the texts, and the network's attention to their tokens."""

    tokens: Tensor
    """Ragged [batch, tokens], as `attention` is."""
    attention: Tensor
    network_logits: Tensor
    bag_logits: Tensor


def explainer(model: Classifier, table: Tensor, config: SentimentModel) -> Any:
    @signature(text=TEXTS)
    def explanation(text: Tensor) -> Explanation:
        tokens = features.tokenize(text)

        def read(group: Tensor) -> tuple[Tensor, Tensor]:
            texts = tf.gather(tokens, group)
            words = text_ops.padded(tf.ragged.map_flat_values(table.lookup, texts))
            affixes = text_ops.padded(features.affix_ids(texts, config.affixes))
            logits, attention = model(words, affixes)
            return logits, tf.RaggedTensor.from_tensor(attention, texts.row_lengths())

        empty = tf.zeros([0, model.classify.units]), empty_ragged(tf.float32)
        logits, attention = map_by_length(read, tokens.row_lengths(), TOKENS_AT_ONCE, empty)
        ngrams = features.ngram_counts(tokens, model.buckets)
        return Explanation(tokens, attention, logits, model.bag_logits(ngrams, tf.shape(text)[0]))

    return explanation


def classifier_serving(
    model: Calibrated, explanation: Any, tables: Sequence[Any], vocabulary: SentimentVocabulary
) -> Serving:
    @signature(text=TEXTS)
    def explain(text: Tensor) -> dict[str, Tensor]:
        parts = explanation(text)
        tokens, attention = text_ops.padded(parts.tokens), text_ops.padded(parts.attention)
        return parts._replace(tokens=tokens, attention=attention)._asdict()

    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        """A blank text gets the label "" and scores of 0."""
        parts = explanation(text)
        chosen, scores = model.decide(parts.network_logits, parts.bag_logits)
        has_text = parts.tokens.row_lengths() > 0
        return {
            "label": tf.where(has_text, tf.gather(vocabulary.labels, chosen), ""),
            "scores": tf.where(has_text[:, None], scores, 0.0),
            "labels": tf.tile([vocabulary.labels], [tf.shape(text)[0], 1]),
        }

    return Serving({"serving_default": serving_default, "explain": explain}, tables)
