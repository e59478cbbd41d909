"""From raw text to the characters that the network reads, in TensorFlow ops."""

import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.shared.text.patterns import SPACE

_SIMPLER = {r"\p{Mn}": "", r"[\p{Pd}−]": "-", "[‘’]": "'", f"[{SPACE}]+": " "}


def plain_characters(texts: Tensor) -> Tensor:
    """Ragged [batch, characters] in lower case, without accents, with one dash and one space."""
    texts = tf_text.normalize_utf8(text_ops.fold_case(texts), "NFD")
    for pattern, simpler in _SIMPLER.items():
        texts = tf.strings.regex_replace(texts, pattern, simpler)
    return text_ops.characters(tf.strings.strip(texts))
