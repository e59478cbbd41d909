"""Tokenization and detokenization, in TensorFlow ops."""

import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.shared.text.patterns import UNSPACED
from seqwright.tasks.lm.records import LmTokenizer


def tokenize(texts: Tensor, tokenizer: LmTokenizer) -> Tensor:
    """Ragged [batch, tokens]."""
    texts = tf_text.normalize_utf8(text_ops.valid_utf8(texts), "NFC")
    texts = tf.strings.regex_replace(texts, "\r\n?", "\n")  # as in the files that were read
    if tokenizer.by_words:
        return text_ops.find_tokens(texts, tokenizer.word_pattern).text
    return text_ops.characters(texts)


def join(tokens: Tensor, prompts: Tensor, tokenizer: LmTokenizer) -> Tensor:
    """Detokenize [batch, time], padded with "", into the texts that continue `prompts`."""
    if not tokenizer.by_words:
        return tf.strings.reduce_join(tokens, axis=1)
    texts = tf.strings.reduce_join(tf.where(tf.equal(tokens, ""), "", " " + tokens), axis=1)
    texts = tf.strings.regex_replace(texts, " ?\n ?", "\n")
    if not tokenizer.pretokenized:
        texts = tf.strings.regex_replace(texts, rf" ([.,;:!?)\]”{UNSPACED}])|([(\[“]) ", r"\1\2")
    needs_no_space = tf.strings.regex_full_match(prompts, r"(?s)(.*\s)?")
    return tf.where(needs_no_space, tf.strings.regex_replace(texts, "^ ", ""), texts)
