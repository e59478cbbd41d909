"""The translator's settings. `recipes/default.toml` gives the values that differ from these."""

import unicodedata
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from seqwright.shared.config.sections import (
    Config,
    ConfigSection,
    NonNegative,
    Share,
    TableConfig,
    require_whole_heads,
)
from seqwright.shared.data.files import read_lines
from seqwright.shared.errors import UserError

MAX_TERM_CHARACTERS = 50_000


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
    copying: Share = 0.0
    """Fraction of the pairs that are also learnt with a stand-in, a name or a number to copy."""
    prompt: str | None = None
    """The prefix of each source: by default "translate X to Y:" for T5, and >>Y<< for Marian."""

    @model_validator(mode="after")
    def _heads_divide_units(self) -> Self:
        if self.architecture == "transformer":
            require_whole_heads(self.units, self.heads)
        return self


def _terms(given: object) -> object:
    """A file is read at once, so that a run and its export hold the terms and not a path."""
    if isinstance(given, str | Path):
        given = [line for _, line in read_lines(Path(given).expanduser(), "utf-8")] if given else []
    if not isinstance(given, list | tuple):
        return given
    terms = {unicodedata.normalize("NFC", str(term).strip()) for term in given} - {""}
    if sum(map(len, terms)) > MAX_TERM_CHARACTERS:
        raise UserError(
            "There are too many terms to keep.",
            f"The limit is {MAX_TERM_CHARACTERS:,} characters in all.",
        )
    return sorted(terms)


class TranslationDecoding(ConfigSection):
    beam_width: Annotated[int, Field(ge=1, le=64)] = 5
    """Beam width; 1 is greedy decoding."""
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 1.0
    """Length normalisation: log-probability / length ** this; 0 favours short outputs."""
    n_best: Annotated[int, Field(ge=1, le=64)] = 1
    """Translations to return. The beam is widened to this if it is narrower."""
    length_limit: Annotated[NonNegative, Field(le=20)] = 3.0
    """Maximum output length in tokens: this times the source length, plus ten."""
    keep: Annotated[tuple[str, ...], BeforeValidator(_terms)] = ()
    """A file with a term on each line, such as a product's name, to leave untranslated."""
    memory: bool = False
    """Translation memory: answer a text that the run's data has with its translation there."""


class TranslationConfig(Config):
    data: TranslationData = TranslationData()
    model: TranslationModel = TranslationModel()
    decoding: TranslationDecoding = TranslationDecoding()
