"""The captioner's settings. `recipes/default.toml` gives the values that differ from these."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from seqwright.shared.config.sections import Config, ConfigSection, DataConfig, Share


class CaptionsData(DataConfig):
    file_specific = (*DataConfig.file_specific, "images")

    images: str | None = None
    """The folder or zip file of the images, if they do not lie beside their captions."""
    image_column: str | None = None
    """Name or number of the column that holds each image's path."""
    text_column: str | None = None
    """Name or number of the column that holds its caption."""


class CaptionsModel(ConfigSection):
    image_encoder: str = "hf://timm/resnet18.a1_in1k"
    """A ResNet of timm, from the hub or a folder; or random, for a small untrained one."""
    image_size: Annotated[int, Field(ge=32, le=512)] = 192
    """Side in pixels of the square that images are resized to."""
    decoder: Literal["rnn", "gru", "lstm"] = "lstm"
    """The decoder's recurrent cell."""
    units: PositiveInt = 256
    """Hidden size of the decoder."""
    attention_units: NonNegativeInt = 32
    """Hidden size of the attention over the feature map. With 0, the map is mean-pooled."""
    words: PositiveInt = 10_000
    """Maximum vocabulary size."""
    dropout: Share = 0.3
    """Dropout rate."""


class CaptionsDecoding(ConfigSection):
    beam_width: Annotated[int, Field(ge=1, le=64)] = 5
    """Beam size of the beam search; 1 is greedy decoding."""
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 0.5
    """Exponent of the length normalisation in beam search; 0 favours short captions."""


class CaptionsConfig(Config):
    data: CaptionsData = CaptionsData()
    model: CaptionsModel = CaptionsModel()
    decoding: CaptionsDecoding = CaptionsDecoding()
