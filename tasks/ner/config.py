"""The tagger's settings. `recipes/default.toml` gives the values that differ from these."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, PositiveInt

from seqwright.shared.config.sections import (
    Config,
    DataConfig,
    EncoderConfig,
    LabelTraining,
    NonNegative,
    Share,
)


class NerData(DataConfig):
    formats = ("conll",)

    word_column: str | None = None
    """The words' column: its number or name, or the JSON field of the tokens."""
    tag_column: str | None = None
    """The tags' column: its number or name, such as CoNLL-U's xpos, or a JSON field."""
    text_column: str | None = None
    """The field that holds the text, where spans mark it."""
    tag_names: Annotated[
        tuple[str, ...],
        BeforeValidator(lambda v: re.findall(r"""[^\s,'"\[\]]+""", v) if isinstance(v, str) else v),
    ] = ()
    """What the tags 0, 1, 2 and so on stand for, such as O,B-PER,I-PER."""


class NerModel(EncoderConfig):
    head: Literal["crf", "softmax"] = "crf"
    """Whether the tags are trained as one path or each on its own."""
    words: PositiveInt = 50_000
    """The most words that get a vector of their own."""
    word_size: PositiveInt = 64
    """Width of a word's vector."""
    character_size: PositiveInt = 16
    """Width of a character's vector."""
    filters: PositiveInt = 64
    """Filters over a word's spelling."""
    word_dropout: Share = 0.1
    """Share of the words that training replaces by the unknown word."""
    rare_word_dropout: Share = 0.5
    """The same for words that only two training examples have."""
    guessing: NonNegative = 0.1
    """Weight of a second loss, for guessing each word's neighbours; for one recurrent layer."""


class NerConfig(Config):
    data: NerData = NerData()
    model: NerModel = NerModel()
    training: LabelTraining = LabelTraining()
