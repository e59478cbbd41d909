"""The classifier's settings. `recipes/default.toml` gives the values that differ from these."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from seqwright.shared.config.sections import (
    Config,
    ConfigSection,
    EncoderConfig,
    LabelTraining,
    Positive,
    Share,
    TableConfig,
)


class SentimentData(TableConfig):
    formats = ("fasttext", "label-first", "trees", "folders")

    label_separator: Annotated[str, Field(min_length=1)] | None = None
    """What stands between several labels in one cell."""
    tree_labels: Literal["five", "two"] = "five"
    """For SST trees: five classes, or two with the neutral ones left out."""


class SentimentModel(EncoderConfig):
    pooling: Literal["attention", "last", "mean", "max"] = "attention"
    """How the encoder's outputs become one vector."""
    words: PositiveInt = 30_000
    """The most words that get a vector of their own."""
    word_size: PositiveInt = 64
    """Width of a word's vector."""
    affixes: PositiveInt = 8192
    """Vectors that the beginnings and endings of words are hashed to."""
    word_dropout: Share = 0.1
    """Share of the words that training replaces by the unknown word."""
    rare_word_dropout: Share = 0.5
    """The same for words that only two training examples have."""
    bag: bool = True
    """Whether a linear model over word and character n-grams adds its evidence."""
    bag_freedom: Positive = 4.0
    """The inverse of that model's L2 penalty; scikit-learn's C."""
    balance: bool = True
    """Whether rare labels weigh as much as common ones, in training and in the answer."""


class SentimentDecoding(ConfigSection):
    target_precision: Share = 0.0
    """Precision wanted of the answers that are not marked needs_review, such as 0.95."""


class SentimentConfig(Config):
    data: SentimentData = SentimentData()
    model: SentimentModel = SentimentModel()
    training: LabelTraining = LabelTraining()
    decoding: SentimentDecoding = SentimentDecoding()
