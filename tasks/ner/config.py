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
    """The field that holds the text, in data annotated with character offsets."""
    tag_names: Annotated[
        tuple[str, ...],
        BeforeValidator(lambda v: re.findall(r"""[^\s,'"\[\]]+""", v) if isinstance(v, str) else v),
    ] = ()
    """Names of the integer tags 0, 1, 2 and so on, such as O,B-PER,I-PER."""


class NerModel(EncoderConfig):
    head: Literal["crf", "softmax"] = "crf"
    """Output layer: a linear-chain CRF, or an independent softmax for each token."""
    words: PositiveInt = 50_000
    """Maximum size of the word vocabulary."""
    word_size: PositiveInt = 64
    """Word embedding size."""
    character_size: PositiveInt = 16
    """Character embedding size."""
    filters: PositiveInt = 64
    """Number of filters in the character CNN."""
    word_dropout: Share = 0.1
    """Word dropout: probability of replacing a word by the unknown token in training."""
    rare_word_dropout: Share = 0.5
    """Word dropout for rare words, which occur in only two training examples."""
    guessing: NonNegative = 0.1
    """Weight of the auxiliary language-modelling loss; used only with a single recurrent layer."""


class NerConfig(Config):
    data: NerData = NerData()
    model: NerModel = NerModel()
    training: LabelTraining = LabelTraining()
