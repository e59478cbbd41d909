"""The word vectors' export: a word or a sum of words in, the nearest words out."""

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.data.vocabulary import RESERVED, UNKNOWN
from seqwright.shared.export.signatures import INTEGER, TEXTS, signature
from seqwright.shared.text import text_ops
from seqwright.shared.text.patterns import SPACE
from seqwright.tasks.embeddings.config import EmbeddingsDecoding
from seqwright.tasks.embeddings.model import WordModel
from seqwright.tasks.embeddings.records import EmbeddingsVocabulary

_MASKED = -10.0
"""Added to a cosine to rank an excluded word below all others."""


def vector_serving(
    model: WordModel, vocabulary: EmbeddingsVocabulary, defaults: EmbeddingsDecoding
) -> Serving:
    names = ["", "", *vocabulary.words.entries]
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer([*vocabulary.ids], [*vocabulary.ids.values()]), UNKNOWN
    )

    def lookup(words: Tensor) -> Tensor:
        exact = table.lookup(words)
        return tf.where(exact > UNKNOWN, exact, table.lookup(text_ops.fold_case(words)))

    def terms_of(text: Tensor) -> Tensor:
        """Split queries into ragged words and +/- signs. With a plus, signs need no spaces."""
        spaced = tf.strings.regex_replace(text_ops.valid_utf8(text), f"[{SPACE}]", " ")
        parts = tf.strings.split(tf.strings.regex_replace(spaced, "[−–]", "-"))
        is_sum = tf.gather(tf.strings.regex_full_match(spaced, r".*\+.*"), parts.value_rowids())
        apart = tf.strings.regex_replace(parts.values, "[-+]", r" \0 ")
        chosen = tf.where(is_sum & (lookup(parts.values) <= UNKNOWN), apart, parts.values)
        return parts.with_values(tf.strings.split(chosen)).merge_dims(1, 2)

    @signature(text=TEXTS, count=INTEGER, among=INTEGER)
    def nearest(text: Tensor, count: Tensor, among: Tensor) -> dict[str, Tensor]:
        """The `count` nearest of the `among` commonest words, other than those in the text."""
        terms = terms_of(text)
        is_word = ~tf.strings.regex_full_match(terms.values, "[-+]")
        is_minus = tf.equal(terms.values, "-")
        row = terms.value_rowids()
        follows_minus = tf.roll(is_minus, 1, 0) & (tf.ragged.range(terms.row_lengths()).values > 0)
        words, row, sign = (
            tf.boolean_mask(each, is_word)
            for each in (terms.values, row, tf.where(follows_minus, -1.0, 1.0))
        )
        size = tf.minimum(among, len(names) - RESERVED) + RESERVED
        ids = lookup(words)
        is_known = (ids > UNKNOWN) & (ids < size)
        ids = tf.where(is_known, ids, UNKNOWN)

        units = tf.math.l2_normalize(model(tf.range(size)), axis=1)
        sums = tf.math.unsorted_segment_sum(
            sign[:, None] * tf.gather(units, ids), row, terms.nrows()
        )
        cosines = tf.matmul(tf.math.l2_normalize(sums, axis=1), units, transpose_b=True)
        cosines += _MASKED * tf.cast(tf.range(size) < RESERVED, tf.float32)
        queried = tf.stack([tf.cast(row, tf.int32), ids], axis=1)
        cosines = tf.tensor_scatter_nd_add(cosines, queried, tf.fill(tf.shape(ids), _MASKED))
        best = tf.math.top_k(cosines, tf.minimum(count, size))

        by_text = tf.RaggedTensor.from_value_rowids(words, row, terms.nrows(), validate=False)
        unknown = tf.ragged.boolean_mask(by_text, by_text.with_values(~is_known))
        is_answerable = (by_text.row_lengths() > 0) & tf.equal(unknown.row_lengths(), 0)
        mask = is_answerable[:, None] & (best.values > _MASKED / 2)
        return {
            "neighbours": tf.where(mask, tf.gather(names, best.indices), ""),
            "scores": tf.where(mask, best.values, 0.0),
            "unknown": unknown.to_tensor(),
        }

    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        return nearest(text, defaults.neighbours, len(names))

    @signature(text=TEXTS)
    def vectors(text: Tensor) -> dict[str, Tensor]:
        """Look up each text as one word. An unknown word gets zeros."""
        ids = lookup(text_ops.valid_utf8(text))
        known = ids > UNKNOWN
        return {"vector": tf.where(known[:, None], model(ids), 0.0), "known": known}

    functions = (serving_default, nearest, vectors)
    return Serving({function.__name__: function for function in functions}, [table])
