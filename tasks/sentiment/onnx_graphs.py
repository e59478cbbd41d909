"""The classifier's ONNX graph: a tokenizer's ids in, calibrated scores out."""

from typing import Any

import tensorflow as tf

from seqwright.shared.contract import OnnxGraphs, Tensor
from seqwright.shared.export.signatures import signature
from seqwright.shared.onnx.inputs import IDS, pieces_of
from seqwright.shared.text.patterns import SPACE
from seqwright.tasks.sentiment.config import SentimentDecoding
from seqwright.tasks.sentiment.features import id_ngram_counts
from seqwright.tasks.sentiment.records import SentimentVocabulary

_BLANK = rf"(?i)(?:[{SPACE}\x00\p{{Default_Ignorable_Code_Point}}]|<br ?/?>)*"
"""A text in which `features.tokenize` finds nothing."""


def classifier_graphs(
    model: Any, vocabulary: SentimentVocabulary, decoding: SentimentDecoding
) -> OnnxGraphs:
    @signature(input_ids=IDS, attention_mask=IDS)
    def classify(input_ids: Tensor, attention_mask: Tensor) -> dict[str, Tensor]:
        pieces = pieces_of(input_ids, attention_mask)
        # tf2onnx's sum over segments fails if there are no terms, so a last row always has some.
        extended = tf.pad(pieces, [[0, 1], [0, 0]], constant_values=1)
        places = tf.where(extended > 0)
        ids, rows = tf.gather_nd(extended, places), places[:, 0]
        ngrams = [id_ngram_counts(ids, rows, model.buckets) for _ in model.bags]
        bag_logits = model.bag_logits(ngrams, tf.shape(extended)[0])[:-1] if ngrams else 0.0
        paths = model(pieces), bag_logits
        chosen, confidence = model.choose(scores := model.scores(*paths))
        return {
            "logits": model.mixed_logits(*paths),
            "scores": scores,
            "chosen": chosen,
            "precision": model.precision_from(confidence),
        }

    rules = {
        "blank": _BLANK,
        "multi_label": vocabulary.multi_label,
        "ratings": vocabulary.ratings,
        "target_precision": decoding.target_precision,
    }
    prompt = vocabulary.embedding.prompt if vocabulary.embedding else ""
    functions, units = {"model": classify}, model.encoder.network.units
    return OnnxGraphs("text-classification", functions, vocabulary.labels, units, rules, prompt)
