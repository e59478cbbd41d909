"""Sentence splitting, in TensorFlow ops."""

from collections.abc import Sequence

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.text.sentence_rules import BREAK, BREAK_RULES
from seqwright.shared.text.text_ops import replace_all


def split_sentences(texts: Tensor, more_rules: Sequence[tuple[str, str]] = ()) -> Tensor:
    """Split into ragged [batch, sentences]. Each keeps its trailing spaces, so that byte lengths
    add up to offsets. A full stop after an initial or a common abbreviation ends no sentence."""
    return tf.strings.split(replace_all(texts, (*BREAK_RULES, *more_rules)), BREAK)


def limit_length(sentences: Tensor, longest: int) -> Tensor:
    """Cut the ragged `sentences` of over `longest` characters, at a comma or a space if possible,
    and strip them."""
    most = f".{{1,{longest}}}"
    part = f"(?s){most}$|.{{{longest // 3},{longest}}}(?:[,;:] |[，、；])|{most} |{most}"
    marked = tf.strings.regex_replace(tf.strings.strip(sentences), part, rf"\0{BREAK}")
    parts = tf.strings.strip(tf.strings.split(marked, BREAK).merge_dims(1, 2))
    return tf.ragged.boolean_mask(parts, tf.not_equal(parts, ""))
