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
    """Size of the vocabulary that both languages share; 0 sizes it to the data."""
    units: PositiveInt = 128
    """Width of the model; for a recurrent encoder, per direction."""
    encoder_layers: PositiveInt = 3
    """Stacked layers that read the source."""
    decoder_layers: PositiveInt = 2
    """Stacked layers of a transformer that write the translation."""
    heads: PositiveInt = 4
    """Attention heads of a transformer."""
    attention_units: NonNegativeInt = 32
    """Width of a recurrent decoder's attention. With 0, it gets one vector for the sentence."""
    dropout: Share = 0.1
    """Share of activations dropped in training."""
    label_smoothing: Share = 0.1
    """Share of each right piece's probability that the loss spreads over all pieces."""
    scheduled_sampling: Share = 0.0
    """Share of the decoder's inputs that become its own guesses as training goes on."""
    prompt: str | None = None
    """What a T5 reads before each source; by default, its order to translate the two languages."""

    @model_validator(mode="after")
    def _heads_divide_units(self) -> Self:
        if self.architecture == "transformer":
            require_whole_heads(self.units, self.heads)
        return self


class TranslationDecoding(ConfigSection):
    beam_width: Annotated[int, Field(ge=1, le=64)] = 5
    """Translations that the search follows at once; 1 is greedy."""
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 1.0
    """A log-probability is divided by the length to this power; 0 favours short outputs."""
    n_best: Annotated[int, Field(ge=1, le=64)] = 1
    """Translations to return. The beam is widened to this if it is narrower."""
    length_limit: Annotated[NonNegative, Field(le=20)] = 3.0
    """An output may have this many times the pieces of its source, and ten more."""


class TranslationConfig(Config):
    data: TranslationData = TranslationData()
    model: TranslationModel = TranslationModel()
    decoding: TranslationDecoding = TranslationDecoding()
