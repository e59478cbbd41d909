"""The classifier's export: a text in, a label and calibrated scores out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.export.grouping import empty_ragged, map_by_length
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.text import text_ops
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.config import SentimentDecoding, SentimentModel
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
        counters = features.word_ngram_counts, features.character_ngram_counts
        ngrams = [count(tokens, model.buckets) for count in counters]
        return Explanation(tokens, attention, logits, model.bag_logits(ngrams, tf.shape(text)[0]))

    return explanation


def classifier_serving(
    model: Calibrated,
    explanation: Any,
    tables: Sequence[Any],
    vocabulary: SentimentVocabulary,
    decoding: SentimentDecoding,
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
        has_text = parts.tokens.row_lengths() > 0
        scores = tf.where(
            has_text[:, None], model.scores(parts.network_logits, parts.bag_logits), 0.0
        )
        chosen, confidence = model.choose(scores)
        chosen &= has_text[:, None]
        best = tf.gather(vocabulary.labels, tf.argmax(tf.where(chosen, scores, -1.0), axis=1))
        outputs = {
            "label": tf.where(tf.reduce_any(chosen, axis=1), best, ""),
            "scores": scores,
            "labels": tf.tile([vocabulary.labels], [tf.shape(text)[0], 1]),
            "precision": tf.where(has_text, model.precision_from(confidence), 0.0),
        }
        if vocabulary.multi_label:
            outputs["chosen"] = chosen
        if vocabulary.ratings:
            outputs["rating"] = tf.reduce_sum(scores * vocabulary.ratings, axis=1)
        if decoding.target_precision:
            outputs["needs_review"] = outputs["precision"] < decoding.target_precision
        return outputs

    return Serving({"serving_default": serving_default, "explain": explain}, tables)
