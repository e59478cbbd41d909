"""The checks that every task's data gets: sizes, balance, duplicates and leaks between splits."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from seqwright.shared.data.examples import Example, Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.errors import Origin

MAX_IMBALANCE = 5
"""Largest ratio of the most to the least frequent label that raises no warning."""
LABELS_SHOWN = 20

_ROW_DTYPE = np.dtype([("input", "u8"), ("answer", "u8"), ("length", "i8")])


class SplitStats:
    """The hashes and length of each example of a split, so that the split can stay on disk."""

    def __init__(self, split: Split[Any]) -> None:
        self.split, self.labels, self.group_key = split, Counter[str](), set[str | None]()
        self.rows = np.fromiter(map(self._summarise, split), _ROW_DTYPE)

    def _summarise(self, example: Example) -> tuple[int, int, int]:
        self.labels.update(example.labels)
        self.group_key.add(example.group_key)
        return fingerprint(example.dedup_key), fingerprint(example.gold_text()), len(example)

    def warn_where(self, mask: np.ndarray, message: str, findings: Findings) -> None:
        for example, is_flagged in zip(self.split if mask.any() else (), mask, strict=False):
            if is_flagged:
                findings.warn(message, example.origin, example.name)


def check_splits(
    splits: Mapping[str, Split[Any]], length_unit: str, findings: Findings, generated: bool
) -> None:
    """Run all checks. For `generated` data, which a user cannot fix, report only the sizes."""
    by_split = {name: SplitStats(split) for name, split in splits.items() if len(split)}
    for name, stats in by_split.items():
        lengths = stats.rows["length"]
        findings.note(
            f"{name}: {len(lengths):,} examples; length {lengths.min():,} to {lengths.max():,}, "
            f"median {np.median(lengths):,.0f} ({length_unit})."
        )
    if generated or "train" not in by_split:
        return
    _check_balance(by_split["train"], findings)
    if not sum(_check_duplicates(stats, findings) for stats in by_split.values()):
        findings.passed("No split holds an input twice.")
    for name in [name for name in by_split if name != "train"]:
        _check_overlap(name, by_split[name], by_split["train"], findings)


def count_overlap(examples: Iterable[Example], others: Iterable[Example]) -> int:
    """How many of `examples` have an input that is also among `others`."""
    ours, theirs = (
        np.fromiter((fingerprint(example.dedup_key) for example in side), "u8")
        for side in (examples, others)
    )
    return int(np.isin(ours, theirs).sum())


def _check_balance(train: SplitStats, findings: Findings) -> None:
    if not (ranked := train.labels.most_common()):
        return
    percentages = [f"{label} {count / train.labels.total():.1%}" for label, count in ranked]
    shown = ", ".join(percentages[:LABELS_SHOWN]) + (", …" if percentages[LABELS_SHOWN:] else "")
    findings.passed(f"{len(ranked):,} labels in training: {shown}.")
    (commonest, most), (rarest, fewest) = ranked[0], ranked[-1]
    if most > MAX_IMBALANCE * fewest:
        message = f"the labels are imbalanced: {most:,} of {commonest!r}, {fewest:,} of {rarest!r}"
        findings.warn(message, Origin(next(iter(train.split)).origin.file))


def _check_duplicates(stats: SplitStats, findings: Findings) -> bool:
    _, first, input_ids = np.unique(stats.rows["input"], return_index=True, return_inverse=True)
    answers = stats.rows["answer"]
    conflicts = np.isin(input_ids, input_ids[answers != answers[first][input_ids]])
    repeats = first[input_ids] != np.arange(len(input_ids))
    stats.warn_where(conflicts, "the same input has conflicting labels", findings)
    stats.warn_where(repeats & ~conflicts, "a duplicate of an earlier example", findings)
    return bool(repeats.any())


def _check_overlap(name: str, held_out: SplitStats, train: SplitStats, findings: Findings) -> None:
    seen = np.isin(held_out.rows["input"], train.rows["input"])
    held_out.warn_where(seen, f"a {name} example that is also in training", findings)
    if not seen.any():
        findings.passed(f"No {name} example is also in training.")
    shared = held_out.group_key & train.group_key - {None}
    if not shared and held_out.group_key - {None}:
        findings.passed(f"No {name} speaker or group is also in training.")
    for example in held_out.split if shared else ():
        if example.group_key in shared:
            findings.warn(f"in {name} and also in training", example.origin, example.group_key)
            shared.remove(example.group_key)
