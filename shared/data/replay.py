"""Replay: mixing an earlier run's data into fine-tuning, against catastrophic forgetting."""

import itertools
from collections.abc import Collection, Mapping
from typing import Any

from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.splitting import fingerprint


def with_replay(
    new: Mapping[str, Split[Any]],
    old: Mapping[str, Split[Any]],
    known_labels: Collection[str],
    findings: Findings,
) -> dict[str, Split[Any]]:
    """Append to each new split the `old` split of the same name.

    A new example replaces an old one with the same input. Each side is marked as unannotated for
    the labels that only the other side uses.
    """
    found = {label for split in new.values() for example in split for label in example.labels}
    only_old, only_new = sorted({*known_labels} - found), sorted(found - {*known_labels})
    replaced = {fingerprint(example.dedup_key) for split in new.values() for example in split}
    merged = {}
    for name, split in new.items():
        kept = (e for e in old.get(name, ()) if fingerprint(e.dedup_key) not in replaced)
        examples = itertools.chain(
            (example.unannotated_for(only_old) for example in split),
            (example.unannotated_for(only_new) for example in kept),
        )
        merged[name] = split.sibling("replayed").write(examples)
        if added := len(merged[name]) - len(split):
            findings.note(f"{name}: {added:,} examples of the earlier run are added.")
    return merged
