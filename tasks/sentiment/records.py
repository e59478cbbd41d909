"""The classifier's examples, vocabulary and answers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from seqwright.shared.contract import Answer
from seqwright.shared.data.examples import Example, Split
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.data.vocabulary import Vocabulary, folded
from seqwright.shared.text.patterns import LETTER, SPACE

LINEAR_MODEL_CHARACTERS = 10_000_000

TOKEN = f"n't|'?[{LETTER}]+|[^{SPACE}]"
"""A word, a clitic, or any other single character, such as an emoji or a Chinese one."""


@dataclass(frozen=True)
class Labelled(Example):
    label: str
    phrases: tuple[tuple[str, str], ...] = ()
    """Parts of the text with labels of their own. They are trained on, and never scored."""

    def __len__(self) -> int:
        return len(self.text.split())

    def expected(self) -> str:
        return self.label

    @property
    def labels(self) -> list[str]:
        return [label_key(self.label)]


@dataclass(frozen=True)
class SentimentVocabulary:
    labels: tuple[str, ...]
    """Each in its commonest spelling."""
    counts: tuple[int, ...]
    """How many training texts have each label."""
    words: Vocabulary

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {label_key(label): index for index, label in enumerate(self.labels)}

    def label_id(self, label: str) -> int:
        """-1 for a label that training did not have."""
        return self._ids.get(label_key(label), -1)


@dataclass(frozen=True)
class Verdict(Answer):
    label: str | None
    """None for a blank text."""
    scores: dict[str, float]

    @property
    def score(self) -> float:
        return self.scores.get(self.label or "", 0.0)

    def columns(self) -> dict[str, str | float | None]:
        each = {
            f"score_{label}": self.scores[label] if self.label else None for label in self.scores
        }
        return {"label": self.label, "score": self.score if self.label else None, **each}

    def __str__(self) -> str:
        return f"{self.label}\t{self.score:.3f}" if self.label else ""


def label_key(label: str) -> str:
    """What spellings of one label share. Spreadsheets turn 1 into 1.0, 1,0 or 1.00.

    Other trailing zeros stay: 1,000 may be a thousand, and 1.10 may follow 1.9.
    """
    plain = " ".join(folded(label).split())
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


def linear_model_pairs(
    train: Split[Labelled], vocabulary: SentimentVocabulary
) -> tuple[list[str], list[int]]:
    """Texts and label ids for the models that are fitted in memory: all, or an even sample."""
    stride = 1 + sum(len(each.text) for each in with_phrases(train)) // LINEAR_MODEL_CHARACTERS
    texts, labels, turns = [], [], Counter[int]()
    for example in with_phrases(train):
        label = vocabulary.label_id(example.label)
        if turns[label] % stride == 0:  # counted per label, so that none goes missing
            texts.append(example.text)
            labels.append(label)
        turns[label] += 1
    return texts, labels
