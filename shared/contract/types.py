"""The types that a task chooses, and that its parts are generic in."""

from typing import TypeVar

from seqwright.shared.config.sections import Config
from seqwright.shared.data.examples import Example

C = TypeVar("C", bound=Config)
E = TypeVar("E", bound=Example)
V = TypeVar("V")
"""The vocabulary: a dataclass of all that is taken from the data before training, such as words
and labels. The run stores it as JSON."""
P = TypeVar("P")
"""A dataclass with the prediction for one labelled example. Most tasks use their `Answer`."""
