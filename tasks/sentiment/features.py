"""From raw text to what the classifier reads, in TensorFlow ops."""

from typing import NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.tasks.sentiment.records import TOKEN

AFFIXES = ("^(.{0,3}).*", "^(.{0,5}).*", "^(.{0,7}).*", ".*?(.{0,3})$", ".*?(.{0,5})$")
_PRIME = 1_000_003
"""Above the size of any vocabulary."""
_TIDYING = {"[‘’]": "'", r"<br ?/?>": " ", "n't": " n't"}


class Counts(NamedTuple):
    """A sparse matrix of n-gram counts: three flat arrays, with an entry for each nonzero cell."""

    rows: Tensor
    columns: Tensor
    counts: Tensor


def tokenize(texts: Tensor) -> Tensor:
    """Ragged [batch, tokens], in lower case."""
    texts = text_ops.fold_case(text_ops.valid_utf8(texts))
    for pattern, tidier in _TIDYING.items():
        texts = tf.strings.regex_replace(texts, pattern, tidier)
    return text_ops.find_tokens(texts, TOKEN).text


def affix_ids(tokens: Tensor, buckets: int) -> Tensor:
    """Ragged [batch, tokens, affixes]. An unseen word shares these with its relatives."""
    marked = "<" + tokens.flat_values + ">"
    pieces = tf.stack([tf.strings.regex_replace(marked, affix, r"\1") for affix in AFFIXES], axis=1)
    ids = tf.cast(tf.strings.to_hash_bucket_fast(pieces, buckets), tf.int32)
    return tokens.with_flat_values(ids)


def word_ngram_counts(tokens: Tensor, buckets: int) -> Counts:
    """Of words and word pairs."""
    return _count_strings(tf.strings.ngrams(tokens, [1, 2]), buckets)


def character_ngram_counts(tokens: Tensor, buckets: int) -> Counts:
    """Of two to five characters inside a word."""
    letters = text_ops.characters("<" + tokens.flat_values + ">")
    ngrams = tokens.with_flat_values(tf.strings.ngrams(letters, [2, 3, 4, 5], ""))
    return _count_strings(ngrams.merge_dims(1, 2), buckets)


def id_ngram_counts(ids: Tensor, rows: Tensor, buckets: int) -> Counts:
    """Of a tokenizer's ids, counted from 1, and their pairs. Both arguments are flat, and `rows`
    says which text each id is of. This needs no string op."""
    ids = tf.cast(ids, tf.int64)
    first = tf.where(tf.equal(rows[:-1], rows[1:]))[:, 0]
    pairs = tf.gather(ids, first) * _PRIME + tf.gather(ids, first + 1)
    rows = tf.concat([rows, tf.gather(rows, first)], axis=0)
    return _count(rows, tf.concat([ids, pairs], axis=0) % buckets, buckets)


def _count_strings(ngrams: Tensor, buckets: int) -> Counts:
    columns = tf.strings.to_hash_bucket_fast(ngrams.flat_values, buckets)
    return _count(ngrams.value_rowids(), columns, buckets)


def _count(rows: Tensor, columns: Tensor, buckets: int) -> Counts:
    cells, _, counts = tf.unique_with_counts(rows * buckets + columns)
    return Counts(cells // buckets, cells % buckets, tf.cast(counts, tf.float32))
