"""Sentence splitting, in TensorFlow ops."""

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.text.patterns import SPACE

# RE2 cannot look around a match, so breaks are marked first and the false ones then unmarked.
# The mark is a code point that Unicode sets aside for such use.
_BREAK = "\ufdd0"
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Sra|Srta|Mme|Mlle|MM|Hr|Fr|Nr|Gen|Col|Capt|Lt|Sgt|Rev|Gov|Sen"
    "|Fig|Abb|Vol|vs|cf|ca|bzw|vgl|sog|inkl|approx|Sig|Dott|Dhr|Jan|Feb|Aug|Sept|Oct|Nov|Dec"
)
_CLOSERS, _OPENERS = r"""["'’”“»«)\]」』]""", r"""["'‘“„«»(\[¿¡—–-]"""
_GAP = f"[{SPACE}]"
_END = rf"([.!?…؟।](?: ?»|{_CLOSERS})*{_GAP}+)((?:{_OPENERS} ?)*[\p{{Lu}}\p{{Lo}}\p{{N}}])"
_UNSPACED_END = rf"[。！？]+{_CLOSERS}*{_GAP}*"
_ORDINAL = r"(?:^|(?i:\b(?:[ai]m|vom|zu[mr]|de[mnrs]|die|das)) )\d\d?"  # as German writes it
_WORD_START = f"(?:^|[{SPACE}.({_BREAK}])"
_FALSE_END = rf"((?:{_WORD_START}(?:\p{{L}}|{_ABBREVIATIONS})|{_ORDINAL})\.{_GAP}+){_BREAK}"


def split_sentences(texts: Tensor) -> Tensor:
    """Split into ragged [batch, sentences]. Each keeps its trailing spaces, so that byte lengths
    add up to offsets. A full stop after an initial or a common abbreviation ends no sentence."""
    texts = tf.strings.regex_replace(texts, _BREAK, "\ufffd")  # which has as many bytes
    texts = tf.strings.regex_replace(texts, _END, rf"\1{_BREAK}\2")
    texts = tf.strings.regex_replace(texts, _UNSPACED_END, rf"\0{_BREAK}")
    for _ in range(2):  # matches cannot overlap, and those in J. R. Smith would
        texts = tf.strings.regex_replace(texts, _FALSE_END, r"\1")
    return tf.strings.split(texts, _BREAK)


def limit_length(sentences: Tensor, longest: int) -> Tensor:
    """Cut the ragged `sentences` of over `longest` characters, at a comma or a space if possible,
    and strip them."""
    most = f".{{1,{longest}}}"
    part = f"(?s){most}$|.{{{longest // 3},{longest}}}(?:[,;:] |[，、；])|{most} |{most}"
    marked = tf.strings.regex_replace(tf.strings.strip(sentences), part, rf"\0{_BREAK}")
    parts = tf.strings.strip(tf.strings.split(marked, _BREAK).merge_dims(1, 2))
    return tf.ragged.boolean_mask(parts, tf.not_equal(parts, ""))
