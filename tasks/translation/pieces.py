"""What a SentencePiece vocabulary can spell, and which of its pieces can stand in for literals."""

import base64
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

LEARNT_STAND_INS = tuple(map(chr, range(0xFDE0, 0xFDE8)))
"""The pieces that a model from scratch is taught to copy. No text has these code points."""
_LETTERS, _NUMBERS = "Q J Z V W K H N", "37 43 29 34 38 27 33 41"
"""Words that pretrained models copy untaught. The first letters start the fewest other words."""


class Pieces:
    """The SentencePiece models are in Base64.

    Args:
        target: That of the target language, if it has its own. The ids of the two are the same.
        language: The code of the target language, if it is known.
    """

    def __init__(self, source: str, target: str = "", language: str | None = None) -> None:
        self.ids, self.written = dict(_pieces(source)), dict(_pieces(target or source))
        self.alphabet = {piece for piece in self.ids if len(piece) == 1} - {"▁", *LEARNT_STAND_INS}
        """The characters that the model can read."""
        self._language = language
        learnt = {each: self.ids[each] for each in LEARNT_STAND_INS if each in self.ids}
        self.stand_ins = learnt or self._single_pieces(_LETTERS)
        """Words that are a single piece, with its id."""
        self.count_stand_ins = {} if learnt else self._single_pieces(_NUMBERS)
        """Those for a literal that counts something, as in `%d files`."""

    @cached_property
    def lacking_capitals(self) -> list[str]:
        """The language's letters that the model writes only in lower case, as T5 does Ö."""
        return sorted(
            capital
            for letter, count in Counter("".join(self._names).lower()).items()
            if count > 3 and letter in self.written and len(capital := letter.upper()) == 1
            if capital not in self.written
        )

    @cached_property
    def unwritable_names(self) -> list[str]:
        """The countries and languages that start with such a letter."""
        return sorted({n for n in self._names if n[0] in self.lacking_capitals and n.isalpha()})

    def is_guessed(self, word: str) -> bool:
        """Whether it starts with such a letter, and nothing shows which of them is right."""
        if word[0] not in self.lacking_capitals or word.startswith(tuple(self.unwritable_names)):
            return False
        starts = (word[:end] for end in range(4, min(len(word), 16) + 1))
        return not any({f"▁{each}", f"▁{each.lower()}"} & self.written.keys() for each in starts)

    def _single_pieces(self, words: str) -> dict[str, int]:
        in_both = self.ids.keys() & self.written.keys()
        return {word: self.ids[f"▁{word}"] for word in words.split() if f"▁{word}" in in_both}

    @cached_property
    def _names(self) -> list[str]:
        """A sample of the target language, unless the model can write anything in bytes."""
        from babel import Locale, localedata

        if "<0x00>" in self.written or not (self._language and localedata.exists(self._language)):
            return []
        locale = Locale(self._language)
        return [*locale.territories.values(), *locale.languages.values()]


def _pieces(encoded: str) -> Iterator[tuple[str, int]]:
    from sentencepiece import sentencepiece_model_pb2 as schema

    for id, piece in enumerate(schema.ModelProto.FromString(base64.b64decode(encoded)).pieces):
        if piece.type != piece.UNUSED:
            yield piece.piece, id
