"""The interface of the tokenizers. They run in TensorFlow ops, and give transformers' ids.

Unlike in transformers, a text that spells a special token, such as "[SEP]", stays text.
"""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from seqwright.shared.contract import Tensor
from seqwright.shared.tokenizers.specs import SpecialIds, TokenizerSpec

_CLASSES = {
    "wordpiece": "wordpiece:WordPieceTokenizer",
    "sentencepiece": "sentencepiece:SentencePieceTokenizer",
    "byte-level": "byte_level:ByteLevelTokenizer",
}


class Tokenizer(ABC):
    special_ids: SpecialIds
    tables: Sequence[Any] = ()
    """The resources that an export has to hold."""

    @abstractmethod
    def __call__(self, texts: Tensor) -> Tensor:
        """Texts [batch] to ragged ids [batch, pieces], without special tokens."""

    def tokenize_words(self, words: Tensor) -> Tensor:
        """The same for words that were cut from a text, each as if a space stood before it."""
        return self(words)


def make_tokenizer(spec: TokenizerSpec | None) -> Tokenizer:
    assert spec, "The backbone was stored without its tokenizer."
    return pkgutil.resolve_name(f"seqwright.shared.tokenizers.{_CLASSES[spec.kind]}")(spec)
