"""Choosing what the model reads in the place of each literal, in TensorFlow ops."""

from typing import NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.tasks.translation import masking
from seqwright.tasks.translation.features import Tokenizer
from seqwright.tasks.translation.pieces import Pieces

MAX_SLOTS = 8
"""A sentence with more literals is translated in parts."""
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
    padding = MAX_SLOTS + 1 - len(pieces.stand_ins)
    all_words = tf.constant([*pieces.stand_ins] + [""] * padding)
    all_ids = tf.constant([*pieces.stand_ins.values()] + [-1] * padding)
    own = tokenizer.encode_sources(tf.strings.regex_replace(masked, masking.ANY_SLOT, " "))
    occurs = tf.cast(tf.equal(own.values[:, None], all_ids[:-1]), tf.int32)
    is_taken = tf.math.unsorted_segment_sum(occurs, own.value_rowids(), own.nrows()) > 0
    free_first = tf.sort(tf.where(is_taken, MAX_SLOTS, tf.range(MAX_SLOTS)), axis=1)
    is_slot = tf.range(MAX_SLOTS) < text_ops.lengths(literals)[:, None]
    chosen = tf.where(is_slot, free_first, MAX_SLOTS)
    words, ids = tf.gather(all_words, chosen), tf.gather(all_ids, chosen)

    apart = tf.strings.regex_replace(masked, rf"({masking.ANY_SLOT})([\p{{L}}\p{{N}}])", r"\1 \2")
    source = masking.fill_slots(apart, tf.ragged.boolean_mask(" " + words, is_slot))
    positional = tf.strings.regex_full_match(
        literals.to_tensor(shape=[None, MAX_SLOTS]), _IS_POSITIONAL
    )
    return tokenizer.encode_sources(source), Slots(ids, positional)
