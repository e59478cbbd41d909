"""The classifier's examples, vocabulary and answers."""

import itertools
import math
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from seqwright.shared.contract import Answer
from seqwright.shared.contract.predictor import OPTIONAL, Columns
from seqwright.shared.data.examples import Example
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.data.vocabulary import Vocabulary, nfkc_casefold
from seqwright.shared.models.sentence_embedding import SentenceEmbedding
from seqwright.shared.text.patterns import LETTER, SPACE

LINEAR_MODEL_CHARACTERS = 10_000_000

TOKEN = f"n't|'?[{LETTER}]+|[^{SPACE}]"
"""A word, a clitic, or any other single character, such as an emoji or a Chinese one."""


@dataclass(frozen=True)
class Labelled(Example):
    label: str
    phrases: tuple[tuple[str, str], ...] = ()
    """Parts of the text with labels of their own. They are trained on, and never scored."""
    label_set: Annotated[tuple[str, ...] | None, Field(exclude_if=lambda x: x is None)] = None
    """Its labels if there are several or none. `label` then joins them, for people to read."""
    probabilities: Annotated[tuple[tuple[str, float], ...], Field(exclude_if=operator.not_)] = ()
    """Of the likely labels, if a teacher has labelled the text."""

    def __len__(self) -> int:
        return len(self.text.split())

    def gold_text(self) -> str:
        return self.label

    @property
    def label_names(self) -> tuple[str, ...]:
        return (self.label,) if self.label_set is None else self.label_set

    @property
    def labels(self) -> list[str]:
        return list(map(label_key, self.label_names))


class Targets(NamedTuple):
    values: np.ndarray
    """[examples, labels]: 1 for each of an example's labels."""
    weights: np.ndarray
    """[examples]."""
    multi_label: bool

    def subset(self, rows: np.ndarray | slice) -> "Targets":
        return Targets(self.values[rows], self.weights[rows], self.multi_label)


@dataclass(frozen=True)
class Classification(Answer):
    label: str | None
    """Of several labels, the likeliest. None if there is none, as for a blank text."""
    scores: dict[str, float]
    labels: list[str] | None = field(default=None, metadata=OPTIONAL)
    """All that apply, the likeliest first, if a text can have several."""
    rating: float | None = field(default=None, metadata=OPTIONAL)
    """The expected value, if the labels are numbers."""
    needs_review: bool | None = field(default=None, metadata=OPTIONAL)

    @property
    def chosen(self) -> list[str]:
        return self.labels or ([self.label] if self.label else [])

    @property
    def score(self) -> float:
        """The probability that the answer is exactly right."""
        if self.labels is None or not any(self.scores.values()):
            return self.scores.get(self.label or "", 0.0)
        return math.prod(p if name in self.labels else 1 - p for name, p in self.scores.items())

    def columns(self) -> Columns:
        others = {name: score for name, score in self.scores.items() if name not in self.chosen}
        runner_up = max(others, key=others.__getitem__, default=None)
        columns: Columns = (
            {"label": self.label} if self.labels is None else {"labels": "; ".join(self.labels)}
        )
        columns |= {"score": round(self.score, 6), "runner_up": runner_up}
        columns["runner_up_score"] = others.get(runner_up or "")
        if self.labels is None and all(label_number(name) is not None for name in self.scores):
            columns["rating"] = self.rating
        if self.needs_review is not None:
            columns["needs_review"] = "yes" if self.needs_review else "no"
        columns |= {f"score_{name}": score for name, score in self.scores.items()}
        return columns if any(self.scores.values()) else dict.fromkeys(columns)

    def __str__(self) -> str:
        if not any(self.scores.values()):
            return ""
        parts = [joined_labels(self.chosen), f"{self.score:.3f}"]
        return "\t".join([*parts, "needs review"] if self.needs_review else parts)


@dataclass(frozen=True)
class SentimentVocabulary:
    labels: tuple[str, ...]
    """Each in its commonest spelling."""
    counts: tuple[int, ...]
    """How many training texts have each label."""
    words: Vocabulary
    multi_label: bool = False
    embedding: SentenceEmbedding | None = None
    """How a pretrained encoder is pooled, unless its checkpoint brought a head."""
    piece_buckets: int = 0
    """Size of the bag of n-grams beside a pretrained encoder; 0 for none."""
    bag_rows: int = 0
    """How many of a bag's buckets can have weights; 0 for all."""
    precision_steps: int = 0
    """Size of the table of held-out precision by confidence; 0 if there was no data to fit one."""

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {label_key(label): index for index, label in enumerate(self.labels)}

    @cached_property
    def ratings(self) -> list[float]:
        """The value of each label, if they are all numbers and a text has one."""
        numbers = [x for x in map(label_number, self.labels) if x is not None]
        return numbers if len(numbers) == len(self.labels) and not self.multi_label else []

    def label_id(self, label: str) -> int:
        """-1 for a label that training did not have."""
        return self._ids.get(label_key(label), -1)

    def covering(self, examples: Sequence[Labelled]) -> "SentimentVocabulary":
        """With the examples' labels that it lacks, as that of a converted model may."""
        names = (name for example in examples for name in example.label_names)
        new = {label_key(name): name for name in names if self.label_id(name) < 0}.values()
        return replace(self, labels=(*self.labels, *new), counts=self.counts + (0,) * len(new))

    def knows(self, example: Labelled) -> bool:
        """Whether the model could give the example's labels."""
        fits = self.multi_label or example.label_set is None
        return fits and all(key in self._ids for key in example.labels)

    def class_weights(self, balance: bool) -> np.ndarray:
        counts = np.maximum(self.counts, 1)  # a checkpoint's labels may have no examples
        return counts.mean() / counts if balance and not self.multi_label else np.ones(len(counts))

    def targets(self, examples: Sequence[Labelled], balance: bool) -> Targets:
        values = np.zeros((len(examples), len(self.labels)), np.int8)
        for row, example in zip(values, examples, strict=True):
            row[[self._ids[key] for key in example.labels]] = 1
        weights = self.class_weights(balance)[values.argmax(axis=1)]
        return Targets(values, weights.astype(np.float32), self.multi_label)

    def soft_targets(self, examples: Sequence[Labelled]) -> np.ndarray:
        """[examples, labels]: a teacher's probabilities, or else the true labels."""
        values = self.targets(examples, balance=False).values.astype(np.float32)
        for row, example in zip(values, examples, strict=True):
            for name, probability in example.probabilities:
                row[self.label_id(name)] = probability
        return values if self.multi_label else values / values.sum(axis=1, keepdims=True)

    def answer(self, text: str, scores: np.ndarray, chosen: np.ndarray) -> Classification:
        """From a row of scores, and the mask of the labels that are given."""
        by_label = {name: round(p, 6) for name, p in zip(self.labels, scores.tolist(), strict=True)}
        given = sorted(
            itertools.compress(self.labels, chosen), key=by_label.__getitem__, reverse=True
        )
        rating = round(float(scores @ self.ratings), 6) if self.ratings and given else None
        return Classification(
            text, next(iter(given), None), by_label, given if self.multi_label else None, rating
        )


def joined_labels(labels: Sequence[str]) -> str:
    return " + ".join(sorted(labels)) or "(none)"


def label_number(label: str) -> float | None:
    key = label_key(label)
    return float(key) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", key) else None


def label_key(label: str) -> str:
    """What spellings of one label share. Spreadsheets turn 1 into 1.0, 1,0 or 1.00.

    Other trailing zeros stay: 1,000 may be a thousand, and 1.10 may follow 1.9.
    """
    plain = " ".join(nfkc_casefold(label).split())
    if number := re.fullmatch(r"\+?(-?\d+)(?:[.,](?:0{1,2}|0{4,})|[.,](5)0*|[.,](\d+))?", plain):
        return ".".join(filter(None, number.groups()))
    return plain


def with_phrases(examples: Iterable[Labelled]) -> Iterator[Labelled]:
    """Every example, and each distinct phrase once as an example of its own."""
    seen = set()
    for example in examples:
        yield example
        for text, label in example.phrases:
            if (mark := fingerprint(text)) not in seen:
                seen.add(mark)
                yield Labelled(text, example.origin, label)


def linear_model_sample(train: Iterable[Labelled]) -> list[Labelled]:
    """The examples and phrases for the models that are fitted in memory."""
    return even_sample(lambda: with_phrases(train), LINEAR_MODEL_CHARACTERS)


def even_sample(read: Callable[[], Iterable[Labelled]], characters: float) -> list[Labelled]:
    """All that `read` yields or, if that has more characters, every nth of each label."""
    stride = 1 + sum(len(example.text) for example in read()) // characters
    sample, turns = [], Counter[str]()
    for example in read():
        first_label = next(iter(example.labels), "")
        if turns[first_label] % stride == 0:
            sample.append(example)
        turns[first_label] += 1
    return sample
