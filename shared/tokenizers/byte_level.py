"""GPT-2's byte-level BPE (Radford et al. 2019), as RoBERTa and ModernBERT use it.

A text is cut into pre-tokens, each byte becomes a printable character, and the pairs of lowest rank
are merged until none is left. SentencePiece's BPE op does the merging: it takes the pair with the
highest score first, so each piece is given minus its rank.
"""

import re

import tensorflow as tf
import tensorflow_text as tf_text
from sentencepiece import sentencepiece_model_pb2 as schema

from seqwright.shared.contract import Tensor
from seqwright.shared.text.text_ops import without_nul
from seqwright.shared.tokenizers.base import Tokenizer
from seqwright.shared.tokenizers.specs import ByteLevelSpec

_SPACE = "\\t-\\r\\x85\\p{Z}"  # Unicode's White_Space; RE2's \s is ASCII
_WORD = f"[{_SPACE}]?[^{_SPACE}]+"
_PRE_TOKEN = rf"'(?:[stmd]|re|ve|ll)| ?\p{{L}}+| ?\p{{N}}+| ?[^{_SPACE}\p{{L}}\p{{N}}]+"
_NO_RULES = (1024).to_bytes(4, "little") + bytes(1025)
"""A normaliser's map with an empty trie. Without a map, SentencePiece logs a line at each load."""


def byte_characters() -> list[str]:
    """The character of each byte: itself if it is printable, and else one from U+0100 on."""
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    spare = iter(range(0x100, 0x200))
    return [chr(byte if byte in printable else next(spare)) for byte in range(256)]


class ByteLevelTokenizer(Tokenizer):
    def __init__(self, spec: ByteLevelSpec) -> None:
        self._spec, self.special_ids = spec, spec.special_ids
        self._merge = tf_text.SentencepieceTokenizer(_sentencepiece_model(spec))
        self.tables, pieces = [self._merge], {*spec.pieces}
        # A byte without a piece is dropped, as transformers drops it.
        self._characters = [each if each in pieces else "" for each in byte_characters()]
        if spec.added:
            entries = tf.lookup.KeyValueTensorInitializer([*spec.added], [*spec.added.values()])
            self._added = tf.lookup.StaticHashTable(entries, -1)
            self.tables = [self._merge, self._added]

    def __call__(self, texts: Tensor) -> Tensor:
        texts = without_nul(texts)
        if self._spec.nfc:
            texts = tf_text.normalize_utf8(texts, "NFC")
        if not self._spec.added:
            return self._tokenize(texts)
        longest_first = sorted(self._spec.added, key=len, reverse=True)
        parts = _isolate(texts, "|".join(map(re.escape, longest_first)))
        added = self._added.lookup(parts.values)
        ordinary = self._tokenize(tf.where(added < 0, parts.values, ""))
        whole = tf.ragged.boolean_mask(added[:, None], added[:, None] >= 0)
        return parts.with_values(tf.concat([ordinary, whole], axis=1)).merge_dims(1, 2)

    def tokenize_words(self, words: Tensor) -> Tensor:
        return self(" " + words)

    def piece_bytes(self) -> list[bytes]:
        """By id. A character may take several pieces."""
        byte_of = {character: byte for byte, character in enumerate(byte_characters())}
        pieces = [bytes(map(byte_of.__getitem__, piece)) for piece in self._spec.pieces]
        for word, id in self._spec.added.items():
            pieces[id] = word.encode()
        return pieces

    def _tokenize(self, texts: Tensor) -> Tensor:
        if self._spec.add_prefix_space:
            texts = tf.strings.regex_replace(texts, "^[^ ]", r" \0")
        # GPT-2's pattern looks ahead, to leave the last space of a run to the next word. RE2 cannot
        # do that, so words are cut first, each with that space.
        if self._spec.split_digits:
            parts = _isolate(texts, r"\p{N}")
            words = parts.with_values(_isolate(parts.values, _WORD)).merge_dims(1, 2)
        else:
            words = _isolate(texts, _WORD)
        pre_tokens = words.with_values(_isolate(words.values, _PRE_TOKEN)).merge_dims(1, 2)
        each_byte = tf.strings.bytes_split(pre_tokens.values)
        codes = tf.cast(tf.io.decode_raw(each_byte.values, tf.uint8), tf.int32)
        characters = each_byte.with_values(tf.gather(self._characters, tf.reshape(codes, [-1])))
        ids = self._merge.tokenize(tf.strings.reduce_join(characters, axis=1))
        return pre_tokens.with_values(ids).merge_dims(1, 2)


def _isolate(texts: Tensor, pattern: str) -> Tensor:
    """Ragged [batch, parts]: the matches of `pattern`, and the stretches between them."""
    return tf_text.regex_split(texts, pattern, keep_delim_regex_pattern=pattern)


def _sentencepiece_model(spec: ByteLevelSpec) -> bytes:
    model, types = schema.ModelProto(), schema.ModelProto.SentencePiece
    model.trainer_spec.model_type = model.trainer_spec.BPE
    normalizer = model.normalizer_spec
    normalizer.precompiled_charsmap = _NO_RULES
    normalizer.add_dummy_prefix = normalizer.remove_extra_whitespaces = False
    rank_of = {id: rank for rank, id in enumerate(spec.merged)}
    for id, piece in enumerate(spec.pieces):
        if piece:
            model.pieces.add(piece=piece, score=-rank_of.get(id, 0))
        else:
            model.pieces.add(piece=f"<spare {id}>", type=types.CONTROL)
    model.pieces[spec.special_ids.unk].type = types.UNKNOWN
    return model.SerializeToString()
