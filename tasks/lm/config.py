"""The language model's settings. `recipes/default.toml` gives the values that differ from these."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from seqwright.shared.config.sections import (
    Config,
    ConfigSection,
    DataConfig,
    EncoderConfig,
    NonNegative,
    Share,
    TrainingConfig,
)

MAX_LENGTH = 100_000


class LmData(DataConfig):
    formats = ("text",)

    layout: Literal["auto", "text", "list"] = "auto"
    """Running text, or a list with an item on each line. auto takes short lines for a list."""
    pretokenized: bool = False
    """Whether spaces alone separate the words, so that punctuation is not split off."""


class LmModel(EncoderConfig):
    encoder: Literal["rnn", "gru", "lstm", "transformer", "feedforward"] = "lstm"  # type: ignore[assignment]
    """The kind of sequence encoder."""
    bidirectional: bool = False
    """Must be false: a language model may not see what follows."""
    unit: Literal["character", "word"] = "character"
    """What a token is."""
    vocabulary: PositiveInt = 10_000
    """The most tokens that the model knows; the rest are one unknown token."""
    embedding_size: PositiveInt = 64
    """Width of a token's vector."""
    input_dropout: Share = 0.0
    """Share of the tokens' vectors that is dropped in training."""
    tied: bool = False
    """Whether the output layer shares its weights with the tokens' vectors."""
    softmax: Literal["full", "sampled", "hierarchical"] = "full"
    """How training scores the next token. The last two are faster; any is evaluated exactly."""
    sampled: PositiveInt = 512
    """Tokens that the sampled softmax draws for each batch."""
    context: Annotated[int, Field(ge=2)] = 8
    """How many tokens the feed-forward net sees."""

    @field_validator("bidirectional")
    @classmethod
    def _looks_back_only(cls, value: bool) -> bool:
        if value:
            raise ValueError("a language model may not see what follows")
        return value


class LmTraining(TrainingConfig):
    span: PositiveInt = 32
    """Tokens that the gradient flows back through. The state is carried further."""


class LmDecoding(ConfigSection):
    length: Annotated[int, Field(ge=0, le=MAX_LENGTH)] = 200
    """Tokens to generate. An item of a list ends sooner by itself."""
    temperature: NonNegative = 0.8
    """Below 1 is more careful, above 1 more wild, and 0 always takes the likeliest token."""
    top_k: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Draw only from this many of the likeliest tokens; 0 for all."""
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Draw only from the likeliest tokens that have this much probability together."""
    seed: Annotated[NonNegativeInt, Field(lt=2**30)] = 0
    """The same prompt and seed always give the same continuation."""
    samples: Annotated[int, Field(ge=1, le=10_000)] = 1
    """Continuations of each prompt, from consecutive seeds."""


class LmConfig(Config):
    data: LmData = LmData()
    model: LmModel = LmModel()
    training: LmTraining = LmTraining()
    decoding: LmDecoding = LmDecoding()
