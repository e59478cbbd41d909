"""Text preprocessing in TensorFlow ops, shared by training and the export."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.data.examples import chunks
from seqwright.shared.data.vocabulary import RESERVED, UNKNOWN, Vocabulary
from seqwright.shared.text.patterns import SPACE


class Tokens(NamedTuple):
    """Ragged [batch, tokens]: pieces of texts, and their byte offsets."""

    text: Tensor
    start: Tensor
    end: Tensor


def valid_utf8(texts: Tensor) -> Tensor:
    """Replace bytes that are not UTF-8 by U+FFFD. A server may be sent anything."""
    return tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="replace")


def replace_all(texts: Tensor, rules: Iterable[tuple[str, str]]) -> Tensor:
    """Apply each pattern's replacement in turn."""
    for pattern, replacement in rules:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


def without_nul(texts: Tensor) -> Tensor:
    """Replace each NUL by a space, since tensorflow-text's RegexSplit ends a text there."""
    return tf.strings.regex_replace(texts, r"\x00", " ")


def find_tokens(texts: Tensor, pattern: str) -> Tokens:
    """The matches of `pattern`, which must match every character but white space."""
    texts = without_nul(texts)
    return Tokens(*tf_text.regex_split_with_offsets(texts, f"{pattern}|[{SPACE}]", pattern))


def characters(texts: Tensor) -> Tensor:
    return tf.strings.unicode_split(texts, "UTF-8")


def fold_case(texts: Tensor) -> Tensor:
    """Case folding and NFKC, which unifies accents, ligatures and full-width letters."""
    return _normalize_by_table(tf.strings.lower(texts), tf_text.case_fold_utf8)


def nfkc(texts: Tensor) -> Tensor:
    return _normalize_by_table(texts, tf_text.normalize_utf8)


def _normalize_by_table(texts: Tensor, normalize: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply `normalize` to the non-ASCII `texts` [batch] by table lookup, without using its op.

    TensorFlow Serving 2.20 lacks ICU's data for NFKC and for case folding. Either replaces single
    characters and then applies NFC, which needs no such data.
    """
    listed, replacements = _replacements(normalize)
    chosen = tf.where(~tf.strings.regex_full_match(texts, "[[:ascii:]]*"))
    codes = tf.strings.unicode_decode(tf.gather_nd(texts, chosen), "UTF-8")
    entry = tf.searchsorted(listed[:-1], codes.values)
    replaced = tf.where(
        tf.equal(tf.gather(listed, entry), codes.values),
        tf.gather(replacements, entry),
        tf.strings.unicode_encode(codes.values[:, None], "UTF-8"),
    )
    joined = tf.strings.reduce_join(codes.with_values(replaced), axis=1)
    return tf.tensor_scatter_nd_update(texts, chosen, tf_text.normalize_utf8(joined, "NFC"))


@functools.cache
def _replacements(normalize: Callable[[Tensor], Tensor]) -> tuple[np.ndarray, np.ndarray]:
    """The code points that `normalize` treats unlike NFC, in order, and what each becomes."""
    codes = np.r_[0x80:0xD800, 0xE000:0x20000, 0xE0000:0xE1000].astype(np.int32)  # no others differ
    with tf.init_scope():  # now, and not in the graph that is being traced
        each = tf.strings.unicode_encode(codes[:, None], "UTF-8")
        normalized = normalize(each)
        differs = tf.not_equal(normalized, tf_text.normalize_utf8(each, "NFC")).numpy()
        return codes[differs], tf.boolean_mask(normalized, differs).numpy()


def lookup_table(vocabulary: Vocabulary) -> tf.lookup.StaticHashTable:
    """A table from entries to ids, for use as `table.lookup(strings)`."""
    entries = tf.constant(vocabulary.entries or [""], tf.string)  # a table cannot be empty
    ids = tf.range(RESERVED, len(vocabulary)) if vocabulary.entries else tf.constant([UNKNOWN])
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(entries, ids), UNKNOWN)


def padded(ragged: Tensor) -> Tensor:
    """A ragged batch as a dense one, with at least one column: a loop over time needs a step."""
    width = tf.maximum(ragged.bounding_shape(axis=1), 1)
    inner = list(ragged.shape[2:])
    dense = ragged.to_tensor(shape=tf.stack([ragged.nrows(), width, *inner]))
    return tf.ensure_shape(dense, [None, None, *inner])


def lengths(ragged: Tensor) -> Tensor:
    return tf.cast(ragged.row_lengths(), tf.int32)


def rows(ragged: Tensor) -> Iterator[np.ndarray]:
    """The rows of an eager ragged tensor."""
    values, splits = ragged.values.numpy(), ragged.row_splits.numpy()
    return (values[splits[row] : splits[row + 1]] for row in range(len(splits) - 1))


def count_tokens(texts: Iterable[str], split: Callable[[Tensor], Tensor]) -> Counter[str]:
    """Count the tokens that the TensorFlow function `split` produces from `texts`."""
    counts: Counter[bytes] = Counter()
    for chunk in chunks(texts, 2048):
        counts.update(split(tf.constant(chunk)).flat_values.numpy().tolist())
    return Counter({piece.decode(): count for piece, count in counts.items()})


def slices(texts: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """Ragged pieces of `texts`, from byte offsets that are ragged [batch, pieces].

    The texts are joined first, as `substr` would need a copy of a text for each of its pieces.
    """
    offset = tf.cumsum(tf.strings.length(texts), exclusive=True)
    first = start.flat_values + tf.cast(tf.gather(offset, start.value_rowids()), start.dtype)
    size = end.flat_values - start.flat_values
    return start.with_flat_values(tf.strings.substr(tf.strings.reduce_join(texts), first, size))


def code_point_offsets(texts: Tensor, *byte_offsets: Tensor) -> list[Tensor]:
    """Ragged byte offsets into `texts` as offsets in code points, which is how Python counts."""
    _, starts = tf.strings.unicode_decode_with_offsets(tf.strings.reduce_join(texts), "UTF-8")
    text_start = tf.cast(tf.cumsum(tf.strings.length(texts), exclusive=True), tf.int64)

    def convert(offsets: Tensor) -> Tensor:
        base = tf.gather(text_start, offsets.value_rowids())
        counted = tf.searchsorted(starts, base + offsets.flat_values) - tf.searchsorted(
            starts, base
        )
        return offsets.with_flat_values(counted)

    return [convert(offsets) for offsets in byte_offsets]
