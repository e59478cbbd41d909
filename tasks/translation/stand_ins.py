"""Choosing what the model reads in the place of each literal, in TensorFlow ops."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.tasks.translation import masking
from seqwright.tasks.translation.features import Tokenizer
from seqwright.tasks.translation.pieces import Pieces

MAX_SLOTS = 8
"""A sentence with more literals is translated in parts."""
_IS_NUMBER = r"%[-+#0-9$.*']*[hlzjt]*[diu]|(%\(|[%$]?\{+ ?)(n|\w*(count|num|total)\w*)\W.*"
_IS_POSITIONAL = r"(?s).*(?:%[^(0-9]|%[0-9]+[^$0-9]|\{[:!}%#/]|[<\]*]).*"


class Slots(NamedTuple):
    """The literals of each source, [sources, MAX_SLOTS], padded on the right."""

    ids: Tensor
    """Of the stand-ins; -1 as padding."""
    positional: Tensor
    """Whether the literal must keep its order among its like, as `%s`, `{}` and tags must."""


def encode_with_stand_ins(
    masked: Tensor, literals: Tensor, tokenizer: Tokenizer, pieces: Pieces
) -> tuple[Tensor, Slots]:
    """The ragged source ids of `masked` sentences, given their ragged `literals`. No source gets a
    stand-in that its own words have."""
    own = tokenizer.encode_sources(tf.strings.regex_replace(masked, masking.ANY_SLOT, " "))
    table = literals.to_tensor(shape=[None, MAX_SLOTS])
    following = masking.between_slots(masked)[:, 1:].to_tensor(shape=[None, MAX_SLOTS])
    is_slot = tf.range(MAX_SLOTS) < text_ops.lengths(literals)[:, None]
    words, ids = _free_stand_ins(pieces.stand_ins, own)
    if pieces.count_stand_ins:  # after a letter, a model takes the noun for part of a name
        numbers, their_ids = _free_stand_ins(pieces.count_stand_ins, own)
        is_count = tf.strings.regex_full_match(table, _IS_NUMBER) & (their_ids >= 0)
        is_count &= tf.strings.regex_full_match(following, r" \p{L}.*")
        words, ids = tf.where(is_count, numbers, words), tf.where(is_count, their_ids, ids)

    apart = tf.strings.regex_replace(masked, rf"({masking.ANY_SLOT})([\p{{L}}\p{{N}}])", r"\1 \2")
    source = masking.fill_slots(apart, tf.ragged.boolean_mask(" " + words, is_slot))
    slots = Slots(tf.where(is_slot, ids, -1), tf.strings.regex_full_match(table, _IS_POSITIONAL))
    return tokenizer.encode_sources(source), slots


def _free_stand_ins(pool: Mapping[str, int], sources: Tensor) -> tuple[Tensor, Tensor]:
    """[sources, MAX_SLOTS]: the words and ids of the `pool` that each ragged source lacks."""
    padding = MAX_SLOTS + 1 - len(pool)
    words, ids = (
        tf.constant([*pool] + [""] * padding),
        tf.constant([*pool.values()] + [-1] * padding),
    )
    occurs = tf.cast(tf.equal(sources.values[:, None], ids[:-1]), tf.int32)
    is_taken = tf.math.unsorted_segment_sum(occurs, sources.value_rowids(), sources.nrows()) > 0
    free = tf.sort(tf.where(is_taken, MAX_SLOTS, tf.range(MAX_SLOTS)), axis=1)
    return tf.gather(words, free), tf.gather(ids, free)
