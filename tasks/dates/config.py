"""The date translator's settings. `recipes/default.toml` gives the values that differ."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from seqwright.shared.config.sections import (
    Config,
    ConfigSection,
    EncoderConfig,
    Share,
    TableConfig,
)


class DatesModel(EncoderConfig):
    character_size: PositiveInt = 32
    """Character embedding size."""
    decoder: Literal["rnn", "gru", "lstm"] = "lstm"
    """The decoder's recurrent cell."""
    decoder_units: PositiveInt = 96
    """Hidden size of the decoder."""
    attention_units: PositiveInt = 32
    """Hidden size of the additive attention."""
    generated: Share = 0.75
    """Fraction of the training examples that are synthetic; the rest come from the data."""


class DatesDecoding(ConfigSection):
    date_order: Annotated[
        Literal["auto", "none", "dmy", "mdy", "ymd"], BeforeValidator(lambda v: str(v).lower())
    ] = "auto"
    """How to read 05/06/2018. auto is the order of the training table, or else none."""
    min_score: Share = 0.8
    """Confidence threshold: the model abstains on a date with a lower probability."""
    beam_width: Annotated[int, Field(ge=1, le=64)] = 2
    """Beam size of the beam search."""


class DatesConfig(Config):
    data: TableConfig = TableConfig()
    model: DatesModel = DatesModel()
    decoding: DatesDecoding = DatesDecoding()
