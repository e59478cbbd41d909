"""The word vectors' settings. `recipes/default.toml` gives the values that differ from these."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from seqwright.shared.config.sections import (
    Config,
    ConfigSection,
    DataConfig,
    Share,
    TrainingConfig,
)

Off = Annotated[float, Field(ge=0, le=0)]


class EmbeddingsData(DataConfig):
    formats = ("text", "analogies", "ratings")

    pretokenized: bool = False
    """Whether spaces alone separate the words, which keeps covid-19 and new_york whole."""


class EmbeddingsModel(ConfigSection):
    method: Literal["negatives", "hierarchical", "glove"] = "negatives"
    """Skip-gram with negative sampling or with a hierarchical softmax, or GloVe."""
    word_size: PositiveInt = 100
    """Width of a word's vector."""
    words: PositiveInt = 200_000
    """The most words that get a vector."""
    min_count: PositiveInt = 5
    """A word that occurs less often gets none."""
    window: Annotated[int, Field(ge=1, le=15)] = 5
    """Words on each side that count as context, the nearer ones more."""
    negatives: PositiveInt = 5
    """The weight of random words against each real neighbour."""
    subsampling: Share = 0.001
    """Skip-gram drops words, the more the further their frequency exceeds this; 0 drops none."""


class EmbeddingsTraining(TrainingConfig):
    """A step changes only the rows that it read, which rules out all that acts on whole tables."""

    optimizer: Literal["adagrad"] = "adagrad"
    """Adagrad, with one sum of squares for each word."""
    weight_decay: Off = 0
    """Must be 0."""
    clip_norm: Off = 0
    """Must be 0."""
    averaging: Off = 0
    """Must be 0."""
    precision: Literal["float32"] = "float32"
    """Arithmetic in training."""
    xla: Literal["off"] = "off"
    """XLA has no sparse gradients."""


class EmbeddingsDecoding(ConfigSection):
    neighbours: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many words an answer lists."""
    scored_words: PositiveInt = 30_000
    """Analogies are scored among this many of the most frequent words."""


class EmbeddingsConfig(Config):
    data: EmbeddingsData = EmbeddingsData()
    model: EmbeddingsModel = EmbeddingsModel()
    training: EmbeddingsTraining = EmbeddingsTraining()
    decoding: EmbeddingsDecoding = EmbeddingsDecoding()
