"""The recogniser's settings. `recipes/default.toml` gives the values that differ from these."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from seqwright.shared.config.sections import Config, ConfigSection, DataConfig, EncoderConfig, Share


class SpeechData(DataConfig):
    audio_column: str | None = None
    """Name or number of the column that holds each recording's path."""
    text_column: str | None = None
    """Name or number of the column that holds its transcript."""


class SpeechModel(EncoderConfig):
    bands: Annotated[int, Field(ge=16, le=80)] = 40
    """Mel bands of the features."""
    filters: PositiveInt = 32
    """Filters in each of the two convolutions."""
    subsampling: Annotated[int, Field(ge=0, le=8)] = 0
    """Frames of 10 ms for each output; 0 takes 2 to 4, by the pace of the speech."""
    masked_bands: NonNegativeInt = 7
    """SpecAugment: the most bands under each of two masks."""
    masked_frames: Annotated[int, Field(ge=0, le=50)] = 8
    """SpecAugment: the most frames under the mask that each half second gets."""
    speed_change: Annotated[float, Field(ge=0, le=0.5)] = 0.12
    """Training plays a clip faster or slower by up to this share."""
    noisy: Share = 0.3
    """Share of the training clips that get background noise."""
    joined: Share = 0.15
    """Share of the training clips that also occur joined to others, as in a long recording."""
    lm_order: Annotated[int, Field(ge=2, le=12)] = 7
    """Characters in the n-grams of the language model."""


class SpeechDecoding(ConfigSection):
    lm: bool = False
    """Whether `predict` searches with the n-gram model of the training transcripts."""
    beam_width: Annotated[int, Field(ge=1, le=256)] = 16
    """Transcripts that this search follows at once."""


class SpeechConfig(Config):
    data: SpeechData = SpeechData()
    model: SpeechModel = SpeechModel()
    decoding: SpeechDecoding = SpeechDecoding()
