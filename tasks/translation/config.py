"""The translator's settings. `recipes/default.toml` gives the values that differ from these."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from seqwright.shared.config.sections import (
    Config,
    ConfigSection,
    NonNegative,
    Share,
    TableConfig,
    require_whole_heads,
)


class TranslationData(TableConfig):
    source_lang: str | None = None
    """The language to translate from, as the files or columns name it, such as en."""
    target_lang: str | None = None
    """The language to translate into."""


class TranslationModel(ConfigSection):
    architecture: Literal["transformer", "lstm", "gru", "rnn"] = "transformer"
    """A transformer, or the cell of a recurrent encoder and decoder."""
    pieces: NonNegativeInt = 0
    """Size of the joint SentencePiece vocabulary; 0 sizes it to the data."""
    units: PositiveInt = 128
    """Width of the model; for a recurrent encoder, per direction."""
    encoder_layers: PositiveInt = 3
    """Number of encoder layers."""
    decoder_layers: PositiveInt = 2
    """Number of decoder layers of a transformer."""
    heads: PositiveInt = 4
    """Attention heads of a transformer."""
    attention_units: NonNegativeInt = 32
    """Width of a recurrent decoder's attention; 0 gives it one fixed context vector instead."""
    dropout: Share = 0.1
    """Dropout rate."""
    label_smoothing: Share = 0.1
    """Label smoothing: probability mass spread from the gold token over the vocabulary."""
    scheduled_sampling: Share = 0.0
    """Scheduled sampling: limit of the fraction of decoder inputs that are its own predictions."""
    prompt: str | None = None
    """T5's task prefix for each source; by default "translate X to Y:" for the two languages."""

    @model_validator(mode="after")
    def _heads_divide_units(self) -> Self:
        if self.architecture == "transformer":
            require_whole_heads(self.units, self.heads)
        return self


class TranslationDecoding(ConfigSection):
    beam_width: Annotated[int, Field(ge=1, le=64)] = 5
    """Beam width; 1 is greedy decoding."""
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 1.0
    """Length normalisation: log-probability / length ** this; 0 favours short outputs."""
    n_best: Annotated[int, Field(ge=1, le=64)] = 1
    """Translations to return. The beam is widened to this if it is narrower."""
    length_limit: Annotated[NonNegative, Field(le=20)] = 3.0
    """Maximum output length in tokens: this times the source length, plus ten."""


class TranslationConfig(Config):
    data: TranslationData = TranslationData()
    model: TranslationModel = TranslationModel()
    decoding: TranslationDecoding = TranslationDecoding()
