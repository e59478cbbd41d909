"""Taking the literals out of a text and putting them back, in TensorFlow ops.

A masked text has one character, a slot, in the place of each literal. The literals are kept in a
list of their own, in order.
"""

from collections.abc import Collection
from typing import NamedTuple

import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.shared.text.patterns import UNSPACED
from seqwright.shared.text.sentence_rules import ABBREVIATIONS, BREAK
from seqwright.shared.text.sentences import limit_length, split_sentences
from seqwright.shared.text.text_ops import replace_all
from seqwright.tasks.translation.features import SLOT, normalise
from seqwright.tasks.translation.literals import (
    CLOSE,
    OPEN,
    PLAIN_PUNCTUATION,
    TAG,
    literal_rules,
)

MARKUP = "\ufdd7"
"""The slot of a literal that takes no part in the sentence, such as a tag or an emoji."""
ANY_SLOT = f"[{SLOT}{MARKUP}]"
_NO_SPACE, _ONE_SPACE = "\ufdd8", "\ufdd9"
"""Each replaces the spaces around it, in a translation that has its literals back."""
_SPACING = (
    (f"[ {_ONE_SPACE}]*{_NO_SPACE}[ {_ONE_SPACE}]*", ""),
    (f" *{_ONE_SPACE}[ {_ONE_SPACE}]*", " "),
)

_IS_MARKUP = rf"(?:{TAG}|\][(\[].*|\x1b[^m]*m|[^\p{{L}}\p{{N}}%{{])*"
_PUNCTUATION = r"[^\p{L}\p{M}\p{N}]"
_SHORT_WORDS = "etc|al|no|min|max|incl|excl|resp|esp|sec|usw|ggf|evtl|bspw|zzgl|env|pp|inc|ltd|co"
_LOWER_CASE_BREAKS = (
    (rf"((?:\p{{L}}\p{{L}}|{ANY_SLOT})[.!?] )(\p{{Ll}}|{ANY_SLOT})", rf"\1{BREAK}\2"),
    (rf"([.!?]{MARKUP} )(\p{{Lu}}|{ANY_SLOT})", rf"\1{BREAK}\2"),
    (rf"((?:^|[ ({BREAK}])(?i:{ABBREVIATIONS}|{_SHORT_WORDS})\. ){BREAK}", r"\1"),
)
_EDGES = (
    (f"^((?:(?:{MARKUP}|{SLOT}: ) ?)+)", rf"\1{BREAK}"),
    (f"((?: ?{MARKUP}|: {SLOT}){_PUNCTUATION}*)$", rf"{BREAK}\1"),
)
_EVERY_SLOT = ((f"({_PUNCTUATION}*{ANY_SLOT}{_PUNCTUATION}*)", rf"{BREAK}\1{BREAK}"),)


class Masked(NamedTuple):
    text: Tensor
    """[batch]."""
    literals: Tensor
    """Those of all the texts, in order."""


def mask(texts: Tensor, alphabet: Collection[str]) -> Masked:
    texts = tf_text.normalize_utf8(text_ops.valid_utf8(texts), "NFC")
    texts = replace_all(texts, [*literal_rules(alphabet), (CLOSE, OPEN)])
    parts = tf.strings.split(texts, OPEN)  # prose and literals by turns
    is_literal = tf.equal(tf.ragged.range(parts.row_lengths()).values % 2, 1)
    slots = tf.where(tf.strings.regex_full_match(parts.values, _IS_MARKUP), MARKUP, SLOT)
    masked = tf.strings.reduce_join(parts.with_values(tf.where(is_literal, slots, parts.values)), 1)
    simpler = [
        (f"[{lacking}]", plain)
        for plain, marks in PLAIN_PUNCTUATION.items()
        if (lacking := "".join(mark for mark in marks if mark not in alphabet))
    ]
    return Masked(replace_all(masked, simpler), tf.boolean_mask(parts.values, is_literal))


def sentences_of(masked: Tensor, longest: int) -> Tensor:
    """Ragged [batch, lines, sentences]. A model drops what follows a full stop, so here a sentence
    may also start in lower case, or with a literal."""
    lines = tf.strings.split(masked, "\n")
    sentences = split_sentences(normalise(lines.values), _LOWER_CASE_BREAKS)
    return lines.with_values(limit_length(sentences, longest))


def split_edges(sentences: Tensor) -> Tensor:
    """Ragged [sentences, parts]. What only frames a sentence, as in `<i>Hello.</i>` and in
    `%s: not found`, is a part of its own."""
    return tf.strings.split(replace_all(sentences, _EDGES), BREAK)


def split_at_slots(sentences: Tensor) -> Tensor:
    """Ragged [sentences, parts]: the slots with their punctuation, and the words between them."""
    return tf.strings.split(replace_all(sentences, _EVERY_SLOT), BREAK)


def count_slots(masked: Tensor) -> Tensor:
    return tf.strings.length(
        tf.strings.regex_replace(masked, f"[^{SLOT}{MARKUP}]", ""), unit="UTF8_CHAR"
    )


def between_slots(masked: Tensor) -> Tensor:
    """Ragged [batch, slots + 1]."""
    return tf.strings.split(tf.strings.regex_replace(masked, MARKUP, SLOT), SLOT)


def fill_slots(masked: Tensor, fillers: Tensor) -> Tensor:
    """Put the ragged `fillers` [batch, slots] in the place of the slots."""
    parts = between_slots(masked)
    places = tf.ragged.range(parts.row_lengths()).values
    rows = parts.value_rowids()
    has_filler = places < tf.gather(fillers.row_lengths(), rows)
    index = tf.where(has_filler, 1 + tf.gather(fillers.row_starts(), rows) + places, 0)
    after = tf.gather(tf.concat([[""], fillers.values], 0), index)
    filled = tf.strings.reduce_join(parts.with_values(parts.values + after), axis=1)
    return replace_all(filled, _SPACING)


def with_spacing(masked: Tensor, literals: Tensor, space: str) -> Tensor:
    """The ragged `literals`, each with marks that say whether it touches its neighbours in
    `masked`, as a tag does. The model reads and writes a stand-in as a word apart."""
    parts = between_slots(masked)
    before, after = parts[:, :-1].values, parts[:, 1:].values
    touches_left = tf.strings.regex_full_match(before, f".*[^ {UNSPACED}。，、：]")
    touches_right = tf.strings.regex_full_match(after, rf"[^\P{{L}}{UNSPACED}].*|[0-9].*")
    left = tf.where(touches_left, _NO_SPACE, _ONE_SPACE if space else "")
    return literals.with_values(left + literals.values + tf.where(touches_right, _NO_SPACE, ""))
