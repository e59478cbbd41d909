"""Lists of the words or characters that a model knows."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

PAD, UNKNOWN, RESERVED = 0, 1, 2
"""The special ids of every vocabulary, and how many there are."""


@dataclass(frozen=True)
class Vocabulary:
    """Entries from the most frequent down. Entry `i` has the id `RESERVED + i`."""

    entries: tuple[str, ...]
    first_rare: int
    """The first id whose entry occurred only once or twice."""

    @classmethod
    def from_counts(cls, counts: Counter[str], limit: int, min_count: int = 1) -> "Vocabulary":
        ranked = sorted(counts, key=lambda entry: (-counts[entry], entry))[:limit]
        entries = tuple(entry for entry in ranked if counts[entry] >= min_count)
        return cls(entries, RESERVED + sum(counts[entry] > 2 for entry in entries))

    def extended(self, other: "Vocabulary") -> "Vocabulary":
        """Append the new entries of `other`. Existing entries keep their ids."""
        first_rare = self.first_rare if self.entries else other.first_rare
        return Vocabulary(tuple(dict.fromkeys(self.entries + other.entries)), first_rare)

    def extended_to(self, words: Iterable[str], limit: int) -> "Vocabulary":
        """Append new `words` until the vocabulary has `limit` entries."""
        entries = tuple(dict.fromkeys([*self.entries, *words]))
        return Vocabulary(entries[: max(limit, len(self.entries))], self.first_rare)

    def __len__(self) -> int:
        return RESERVED + len(self.entries)


EMPTY = Vocabulary((), RESERVED)


def nfkc_casefold(text: str) -> str:
    """Apply NFKC normalisation and case folding."""
    return unicodedata.normalize("NFKC", text).casefold()
