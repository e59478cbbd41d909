"""The checks that every task's data gets: sizes, balance, duplicates and leaks between splits."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from seqwright.shared.data.examples import Example, Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.errors import Origin

IMBALANCE = 5
"""How many times as common as the rarest label another may be, without a warning."""
LABELS_SHOWN = 20

_FACTS = np.dtype([("input", "u8"), ("answer", "u8"), ("length", "i8")])


class Survey:
    """A few numbers for each example of a split, so that the split itself can stay on disk."""

    def __init__(self, split: Split[Any]) -> None:
        self.split, self.labels, self.group_key = split, Counter[str](), set[str | None]()
        self.facts = np.fromiter(map(self._note, split), _FACTS)

    def _note(self, example: Example) -> tuple[int, int, int]:
        self.labels.update(example.labels)
        self.group_key.add(example.group_key)
        return fingerprint(example.content), fingerprint(example.expected()), len(example)

    def warn_where(self, holds: np.ndarray, message: str, findings: Findings) -> None:
        for example, is_meant in zip(self.split if holds.any() else (), holds, strict=False):
            if is_meant:
                findings.warn(message, example.origin, example.name)


def check_splits(
    splits: Mapping[str, Split[Any]], length_unit: str, findings: Findings, generated: bool
) -> None:
    """If the training data was `generated`, its duplicates are nothing that a user could mend."""
    surveys = {name: Survey(split) for name, split in splits.items() if len(split)}
    for name, survey in surveys.items():
        lengths = survey.facts["length"]
        findings.note(
            f"{name}: {len(lengths):,} examples; length {lengths.min():,} to {lengths.max():,}, "
            f"median {np.median(lengths):,.0f} ({length_unit})."
        )
    if generated or "train" not in surveys:
        return
    _check_balance(surveys["train"], findings)
    if not sum(_check_duplicates(survey, findings) for survey in surveys.values()):
        findings.praise("No split holds an input twice.")
    for name in [name for name in surveys if name != "train"]:
        _check_overlap(name, surveys[name], surveys["train"], findings)


def count_shared(examples: Iterable[Example], others: Iterable[Example]) -> int:
    """How many of `examples` have an input that is also among `others`."""
    ours, theirs = (
        np.fromiter((fingerprint(example.content) for example in side), "u8")
        for side in (examples, others)
    )
    return int(np.isin(ours, theirs).sum())


def _check_balance(train: Survey, findings: Findings) -> None:
    if not (ranked := train.labels.most_common()):
        return
    shares = [f"{label} {count / train.labels.total():.1%}" for label, count in ranked]
    shown = ", ".join(shares[:LABELS_SHOWN]) + ", …" * (len(shares) > LABELS_SHOWN)
    findings.praise(f"{len(ranked):,} labels in training: {shown}.")
    (commonest, most), (rarest, fewest) = ranked[0], ranked[-1]
    if most > IMBALANCE * fewest:
        message = f"the labels are imbalanced: {most:,} of {commonest!r}, {fewest:,} of {rarest!r}"
        findings.warn(message, Origin(next(iter(train.split)).origin.file))


def _check_duplicates(survey: Survey, findings: Findings) -> bool:
    _, first, kind = np.unique(survey.facts["input"], return_index=True, return_inverse=True)
    answers = survey.facts["answer"]
    conflicts = np.isin(kind, kind[answers != answers[first][kind]])
    repeats = first[kind] != np.arange(len(kind))
    survey.warn_where(conflicts, "the same input has conflicting labels", findings)
    survey.warn_where(repeats & ~conflicts, "a duplicate of an earlier example", findings)
    return bool(repeats.any())


def _check_overlap(name: str, held_out: Survey, train: Survey, findings: Findings) -> None:
    seen = np.isin(held_out.facts["input"], train.facts["input"])
    held_out.warn_where(seen, f"a {name} example that is also in training", findings)
    if not seen.any():
        findings.praise(f"No {name} example is also in training.")
    shared = held_out.group_key & train.group_key - {None}
    if not shared and held_out.group_key - {None}:
        findings.praise(f"No {name} speaker or group is also in training.")
    for example in held_out.split if shared else ():
        if example.group_key in shared:
            findings.warn(f"in {name} and also in training", example.origin, example.group_key)
            shared.remove(example.group_key)
