"""The captioner's settings. `recipes/default.toml` gives the values that differ from these."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from seqwright.shared.config.sections import Config, ConfigSection, DataConfig, Share


class CaptionsData(DataConfig):
    of_the_files = (*DataConfig.of_the_files, "images")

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
    """Images are stretched to this many pixels each way."""
    decoder: Literal["rnn", "gru", "lstm"] = "lstm"
    """The decoder's recurrent cell."""
    units: PositiveInt = 256
    """Width of the decoder."""
    attention_units: NonNegativeInt = 32
    """Width of the attention over the image's grid. With 0, the decoder gets only its mean."""
    words: PositiveInt = 10_000
    """The most words that the model can write."""
    dropout: Share = 0.3
    """Share of activations dropped in training."""


class CaptionsDecoding(ConfigSection):
    beam_width: Annotated[int, Field(ge=1, le=64)] = 5
    """Captions that the search follows at once; 1 is greedy."""
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 0.5
    """A log-probability is divided by the length to this power; 0 favours short captions."""


class CaptionsConfig(Config):
    data: CaptionsData = CaptionsData()
    model: CaptionsModel = CaptionsModel()
    decoding: CaptionsDecoding = CaptionsDecoding()
