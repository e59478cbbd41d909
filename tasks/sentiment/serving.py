"""The classifier's export: a text in, a label and calibrated scores out."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from seqwright.shared import text_ops
from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.config import SentimentModel
from seqwright.tasks.sentiment.model import Calibrated, Classifier
from seqwright.tasks.sentiment.records import SentimentVocabulary


def explainer(model: Classifier, table: Tensor, config: SentimentModel) -> Any:
    @signature(text=TEXTS)
    def explain(text: Tensor) -> dict[str, Tensor]:
        """What each path makes of a text, and the network's attention to its tokens."""
        tokens = features.tokenize(text)
        words = text_ops.padded(tf.ragged.map_flat_values(table.lookup, tokens))
        logits, attention = model(
            words, text_ops.padded(features.affix_ids(tokens, config.affixes))
        )
        ngrams = features.ngram_counts(tokens, model.buckets)
        return {
            "tokens": text_ops.padded(tokens),
            "attention": attention,
            "network_logits": logits,
            "bag_logits": model.bag_logits(ngrams, tf.shape(text)[0]),
        }

    return explain


def classifier_serving(
    model: Calibrated, explain: Any, tables: Sequence[Any], vocabulary: SentimentVocabulary
) -> Serving:
    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        """A blank text gets the label "" and scores of 0."""
        parts = explain(text)
        chosen, scores = model.decide(parts["network_logits"], parts["bag_logits"])
        has_text = tf.not_equal(parts["tokens"][:, 0], "")
        return {
            "label": tf.where(has_text, tf.gather(vocabulary.labels, chosen), ""),
            "scores": tf.where(has_text[:, None], scores, 0.0),
            "labels": tf.tile([vocabulary.labels], [tf.shape(text)[0], 1]),
        }

    return Serving({"serving_default": serving_default, "explain": explain}, tables)
