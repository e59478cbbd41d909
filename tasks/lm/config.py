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
TRAINED_LAYERS = 4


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
    """The token type."""
    vocabulary: PositiveInt = 10_000
    """Maximum vocabulary size; other tokens map to the unknown token."""
    embedding_size: PositiveInt = 64
    """Token embedding size."""
    input_dropout: Share = 0.0
    """Dropout rate of the embeddings."""
    tied: bool = False
    """Weight tying: whether the output layer shares the embedding matrix."""
    softmax: Literal["full", "sampled", "hierarchical"] = "full"
    """The softmax used in training. The last two are faster; evaluation is always exact."""
    sampled: PositiveInt = 512
    """Negative samples per batch for the sampled softmax."""
    context: Annotated[int, Field(ge=2)] = 8
    """Context window of the feed-forward model, in tokens."""

    @field_validator("bidirectional")
    @classmethod
    def _looks_back_only(cls, value: bool) -> bool:
        if value:
            raise ValueError("a language model may not see what follows")
        return value


class LmTraining(TrainingConfig):
    span: PositiveInt = 32
    """Tokens in a row of a batch: the length of truncated backpropagation through time (BPTT)."""
    frozen_layers: NonNegativeInt | None = None  # type: ignore[assignment]
    """Number of lower layers of a pretrained model to freeze; by default all but the top four."""


class LmDecoding(ConfigSection):
    length: Annotated[int, Field(ge=0, le=MAX_LENGTH)] = 200
    """Tokens to generate. An item of a list ends sooner by itself."""
    temperature: NonNegative = 0.8
    """Sampling temperature; lower is more conservative, and 0 is greedy decoding."""
    top_k: Annotated[int, Field(ge=0, lt=2**31)] = 0
    """Top-k sampling: keep this many of the likeliest tokens; 0 for all."""
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Nucleus sampling: keep the likeliest tokens up to this cumulative probability."""
    seed: Annotated[NonNegativeInt, Field(lt=2**30)] = 0
    """The same prompt and seed always give the same continuation."""
    samples: Annotated[int, Field(ge=1, le=10_000)] = 1
    """Continuations of each prompt, from consecutive seeds."""


class LmConfig(Config):
    data: LmData = LmData()
    model: LmModel = LmModel()
    training: LmTraining = LmTraining()
    decoding: LmDecoding = LmDecoding()
