"""The recogniser's settings. `recipes/default.toml` gives the values that differ from these."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, PositiveInt

from seqwright.shared.config.sections import Config, ConfigSection, DataConfig, EncoderConfig, Share


class SpeechData(DataConfig):
    audio_column: str | None = None
    """Name or number of the column that holds each recording's path."""
    text_column: str | None = None
    """Name or number of the column that holds its transcript; or the names of tiers."""


class SpeechModel(EncoderConfig):
    bands: Annotated[int, Field(ge=16, le=80)] = 40
    """Number of mel bands in the log-mel features."""
    filters: PositiveInt = 32
    """Filters in each of the two convolutions."""
    subsampling: Annotated[int, Field(ge=0, le=8)] = 0
    """Subsampling factor: 10 ms frames per output; 0 picks 2 to 4 from the speaking rate."""
    masked_bands: NonNegativeInt = 7
    """SpecAugment: maximum width in bands of each of the two frequency masks."""
    masked_frames: Annotated[int, Field(ge=0, le=50)] = 8
    """SpecAugment: maximum width in frames of a time mask; there is one per half second."""
    speed_change: Annotated[float, Field(ge=0, le=0.5)] = 0.12
    """Speed perturbation: maximum relative change of a training clip's speed."""
    noisy: Share = 0.3
    """Probability of adding background noise to a training clip."""
    joined: Share = 0.15
    """Fraction of training clips also concatenated with others, to imitate long recordings."""
    lm_order: Annotated[int, Field(ge=2, le=12)] = 7
    """Order of the character n-gram language model."""


def _terms(given: object) -> str:
    listed = given if isinstance(given, list | tuple) else re.split("[,\n，、]", str(given))
    return ", ".join(dict.fromkeys(filter(None, (" ".join(str(term).split()) for term in listed))))


def _channel(given: object) -> str:
    name = str(given).strip().lower()
    name = {"left": "1", "right": "2"}.get(name, name)
    if not re.fullmatch("|each|[1-9][0-9]?", name):
        raise ValueError("give a number from 1, left, right or each")
    return name


class SpeechDecoding(ConfigSection):
    hotwords: Annotated[str, Field(max_length=20_000), BeforeValidator(_terms)] = ""
    """Names and terms to favour, separated by commas."""
    hotword_boost: Annotated[float, Field(ge=0, le=20)] = 3.0
    """For a CTC model: the log-probability that a hotword may lack, for each of its letters."""
    channel: Annotated[str, BeforeValidator(_channel)] = ""
    """The one to hear: a number from 1, left or right; or each, for a speaker on each."""
    language: Annotated[str, AfterValidator(lambda code: re.split("[-_]", code.lower())[0])] = ""
    """For Whisper: the code of the spoken language, such as de. By default it is found."""
    beams: Annotated[int, Field(ge=1, le=16)] = 1
    """For Whisper: the width of its beam search."""
    lm: bool = False
    """Whether `predict` uses beam search with an n-gram LM of the training transcripts."""
    beam_width: Annotated[int, Field(ge=1, le=256)] = 16
    """Beam width of the CTC prefix search, when `lm` is on."""


class SpeechConfig(Config):
    data: SpeechData = SpeechData()
    model: SpeechModel = SpeechModel()
    decoding: SpeechDecoding = SpeechDecoding()
