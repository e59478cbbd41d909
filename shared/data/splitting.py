"""Cutting development and test splits by a hash of the content.

An example's split depends on nothing but the example. Duplicates therefore stay together, and a
file that grows or is reordered keeps its test examples.
"""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from seqwright.shared.data.examples import E, Example

_SPLIT_OF_BUCKET = {0: "test", 1: "dev"}


def fingerprint(text: str) -> int:
    """A hash that ignores letter case, spacing and how accents are encoded."""
    normalised = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    return int.from_bytes(hashlib.blake2b(normalised.encode(), digest_size=8).digest())


def split_of(key: str) -> str:
    return _SPLIT_OF_BUCKET.get(fingerprint(key) % 10, "train")


def assign_folds(examples: Sequence[Example], folds: int) -> list[int]:
    """Each example's fold, stratified by label. Duplicates and groups stay together."""
    keys = [fingerprint(example.group or example.dedup_key) for example in examples]
    labels = {key: sorted(example.labels) for key, example in zip(keys, examples, strict=True)}
    ranks = {key: rank for rank, key in enumerate(sorted(labels, key=lambda k: (labels[k], k)))}
    return [ranks[key] % folds for key in keys]


def split_by_hash(examples: Iterable[E], missing: Sequence[str]) -> Iterator[tuple[str, E]]:
    for example in examples:
        split = split_of(example.group or example.dedup_key)
        yield (split if split in missing else "train"), example
