"""From raw text to the characters that the network reads, in TensorFlow ops."""

import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.contract import Tensor
from seqwright.shared.text import text_ops
from seqwright.shared.text.patterns import SPACE

_REPLACEMENTS = {r"\p{Mn}": "", r"[\p{Pd}−]": "-", "[‘’]": "'", f"[{SPACE}]+": " "}


def to_characters(texts: Tensor) -> Tensor:
    """Ragged [batch, characters]: lower-cased, accents stripped, dashes and spaces unified."""
    texts = tf_text.normalize_utf8(text_ops.fold_case(texts), "NFD")
    texts = text_ops.replace_all(texts, _REPLACEMENTS.items())
    return text_ops.characters(tf.strings.strip(texts))
