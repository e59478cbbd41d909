"""Tokenizers as plain data, which a run stores."""

from typing import Annotated, Literal, NamedTuple, TypeAlias

from pydantic import BaseModel, Field


class SpecialIds(NamedTuple):
    bos: int
    """Opens a sequence: BERT's [CLS], or the token that a decoder starts from."""
    eos: int
    """Closes a sequence: BERT's [SEP]."""
    unk: int


class WordPieceSpec(BaseModel):
    kind: Literal["wordpiece"] = "wordpiece"
    special_ids: SpecialIds
    pieces: tuple[str, ...]
    lower_case: bool
    strip_accents: bool
    split_han: bool


class SentencePieceSpec(BaseModel):
    kind: Literal["sentencepiece"] = "sentencepiece"
    special_ids: SpecialIds
    model: str
    """The serialised model in Base64. Its ids are the network's."""


class ByteLevelSpec(BaseModel):
    kind: Literal["byte-level"] = "byte-level"
    special_ids: SpecialIds
    pieces: tuple[str, ...]
    """By id, with a printable character for each byte. Added and special tokens are ""."""
    merged: tuple[int, ...]
    """The id that each merge produces, by rank."""
    added: dict[str, int]
    """Tokens that are matched in the text before anything else, such as runs of spaces."""
    nfc: bool
    add_prefix_space: bool
    split_digits: bool = False
    """Whether each digit is a pre-token of its own, as in SmolLM2."""


TokenizerSpec: TypeAlias = Annotated[
    WordPieceSpec | SentencePieceSpec | ByteLevelSpec, Field(discriminator="kind")
]
