"""From raw text to what the classifier reads, in TensorFlow ops."""

from typing import NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.tasks.sentiment.records import TOKEN

AFFIXES = ("^(.{0,3}).*", "^(.{0,5}).*", "^(.{0,7}).*", ".*?(.{0,3})$", ".*?(.{0,5})$")
_TIDYING = {"[‘’]": "'", r"<br ?/?>": " ", "n't": " n't"}


class Counts(NamedTuple):
    """A sparse matrix of n-gram counts: three flat arrays, with an entry for each nonzero cell."""

    rows: Tensor
    columns: Tensor
    counts: Tensor


def tokenize(texts: Tensor) -> Tensor:
    """Ragged [batch, tokens], in lower case."""
    texts = text_ops.fold_case(text_ops.well_formed(texts))
    for pattern, tidier in _TIDYING.items():
        texts = tf.strings.regex_replace(texts, pattern, tidier)
    return text_ops.find_tokens(texts, TOKEN).text


def affix_ids(tokens: Tensor, buckets: int) -> Tensor:
    """Ragged [batch, tokens, affixes]. An unseen word shares these with its relatives."""
    marked = "<" + tokens.flat_values + ">"
    pieces = tf.stack([tf.strings.regex_replace(marked, affix, r"\1") for affix in AFFIXES], axis=1)
    ids = tf.cast(tf.strings.to_hash_bucket_fast(pieces, buckets), tf.int32)
    return tokens.with_flat_values(ids)


def ngram_counts(tokens: Tensor, buckets: int) -> tuple[Counts, Counts]:
    """Hashed counts of words and word pairs, and of two to five characters inside words."""
    letters = text_ops.characters("<" + tokens.flat_values + ">")
    of_letters = tokens.with_flat_values(tf.strings.ngrams(letters, [2, 3, 4, 5], ""))
    of_words = tf.strings.ngrams(tokens, [1, 2])
    return _count(of_words, buckets), _count(of_letters.merge_dims(1, 2), buckets)


def _count(ngrams: Tensor, buckets: int) -> Counts:
    columns = tf.strings.to_hash_bucket_fast(ngrams.flat_values, buckets)
    cells, _, counts = tf.unique_with_counts(ngrams.value_rowids() * buckets + columns)
    return Counts(cells // buckets, cells % buckets, tf.cast(counts, tf.float32))
