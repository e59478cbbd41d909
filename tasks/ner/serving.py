"""The tagger's export: raw text or ready-made tokens in, entities out."""

import keras
import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.export.grouping import empty_ragged, map_by_length
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.layers import CRF
from seqwright.shared.text import text_ops
from seqwright.tasks.ner import features
from seqwright.tasks.ner.records import NerVocabulary
from seqwright.tasks.ner.tags import TagSet

BATCH_TOKENS = 8192
"""Maximum words or subwords in one forward pass, padding included."""


def best_path(
    crf: CRF, tag_set: TagSet, emissions: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """Viterbi-decode to each token's tag and a log-probability, both [batch, time].

    That is the marginal for a span's first token, and conditional on the previous tag for the rest,
    so that their sum is the span's log-probability.
    """
    tags = crf(emissions, lengths)
    marginals = tf.gather(crf.marginals(emissions, lengths), tags, batch_dims=2)
    conditionals = crf.conditionals(emissions, tags, lengths)
    return tags, tf.where(tf.gather(tag_set.can_open(), tags), marginals, conditionals)


def tagger_serving(
    model: keras.Model,
    featurize: features.Featurizer,
    vocabulary: NerVocabulary,
) -> Serving:
    tag_set = vocabulary.tag_set

    def decode(ids: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Ragged sentences to the ragged results of `best_path`."""
        lengths = text_ops.lengths(ids["words"])
        emissions = model({name: text_ops.padded(values) for name, values in ids.items()})
        tags, terms = best_path(model.crf, tag_set, emissions, lengths)
        unpad = tf.RaggedTensor.from_tensor
        return unpad(tags, lengths), unpad(terms, lengths)

    @signature(words=TEXTS, starts=tf.TensorSpec([None], tf.bool))
    def tag_flat(words: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        first_words = tf.where(features.cut_long_sentences(words, starts))[:, 0]
        sentences = featurize(words, first_words)
        tags, terms = map_by_length(
            lambda group: decode({name: tf.gather(ids, group) for name, ids in sentences.items()}),
            tf.reduce_max([ids.row_lengths() for ids in sentences.values()], axis=0),
            BATCH_TOKENS,
            (empty_ragged(tf.int32), empty_ragged(tf.float32)),
        )
        return tags.values, terms.values

    def tag(words: Tensor, starts: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Ragged words to ragged tags, and ragged entities with their first and last word."""
        tags, terms = tag_flat(words.flat_values, starts)
        is_start = tf.gather(tag_set.can_open(), tags)
        span = tf.cumsum(tf.cast(is_start, tf.int32)) - 1  # each O is a span too, for now
        first = tf.where(is_start)[:, 0]
        spans = {
            "first": first,
            "last": tf.math.segment_max(tf.range(tf.size(tags, tf.int64)), span),
            "label": tf.gather(tag_set.label_of_each(), tf.gather(tags, first)),
            "score": tf.exp(tf.math.segment_sum(terms, span)),
        }
        is_entity = tf.not_equal(spans["label"], "")
        row = tf.gather(words.value_rowids(), tf.boolean_mask(first, is_entity))
        entities = {
            name: tf.RaggedTensor.from_value_rowids(
                tf.boolean_mask(values, is_entity), row, words.nrows(), validate=False
            )
            for name, values in spans.items()
        }
        return words.with_flat_values(tf.gather(tag_set.in_iob2(), tags)), entities

    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        text = text_ops.valid_utf8(text)
        tokens = features.tokenize(text, vocabulary.rules)
        tags, entities = tag(tokens.text, features.sentence_starts(text, tokens))
        first_byte = tf.gather(tokens.start.flat_values, entities["first"])
        end_byte = tf.gather(tokens.end.flat_values, entities["last"])
        start, end = text_ops.code_point_offsets(text, first_byte, end_byte)
        return {
            "start": start.to_tensor(-1),
            "end": end.to_tensor(-1),
            "label": entities["label"].to_tensor(),
            "text": text_ops.slices(text, first_byte, end_byte).to_tensor(),
            "score": entities["score"].to_tensor(),
            "tokens": tokens.text.to_tensor(),
            "tags": tags.to_tensor(),
        }

    @signature(tokens=tf.TensorSpec([None, None], tf.string))
    def tag_tokens(tokens: Tensor) -> dict[str, Tensor]:
        """Each row is a sentence, padded with "". Here `start` and `end` count tokens."""
        words = tf.RaggedTensor.from_tensor(text_ops.valid_utf8(tokens), padding="")
        position = tf.cast(tf.ragged.range(words.row_lengths()).flat_values, tf.int32)
        tags, entities = tag(words, tf.equal(position, 0))
        return {
            "start": tf.gather(position, entities["first"]).to_tensor(-1),
            "end": tf.gather(position + 1, entities["last"]).to_tensor(-1),
            "label": entities["label"].to_tensor(),
            "score": entities["score"].to_tensor(),
            "tags": tags.to_tensor(),
        }

    return Serving({"serving_default": serving_default, "tag_tokens": tag_tokens}, featurize.tables)
