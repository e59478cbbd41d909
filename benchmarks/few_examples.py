"""`--from auto` on the classifier's small jobs: the three UCI files, and the audit.

Usage: python benchmarks/few_examples.py [uci] [audit]

`uci` trains on the first split of `small_sentiment.py`. `audit` gives one in twenty of Banking77's
`ten_each.csv` another label at random, and counts them among the first 50 suspects.
"""

import csv
import os
import random
import sys
import time
from pathlib import Path

from small_sentiment import accuracies, uci_files

import seqwright


def uci() -> None:
    for file in uci_files():
        started = time.monotonic()
        ours, baseline = accuracies(file, seed=0, start_from="auto")
        minutes = (time.monotonic() - started) / 60
        print(f"{file.name:<28} model {ours:.1f}  baseline {baseline:.1f}  {minutes:.1f} min")


def audit() -> None:
    with Path(os.environ["SEQWRIGHT_DATA"], "banking77", "ten_each.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    generator, labels = random.Random(0), sorted({row["category"] for row in rows})
    flipped = generator.sample(rows, len(rows) // 20)
    for row in flipped:
        row["category"] = generator.choice([x for x in labels if x != row["category"]])
    for start in ("auto", None):
        first = {each["text"] for each in seqwright.audit("sentiment", rows, start_from=start)[:50]}
        found = sum(row["text"] in first for row in flipped)
        print(f"audit from {start or 'scratch'}: {found} of {len(flipped)} in the first 50")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["uci", "audit"]:
        {"uci": uci, "audit": audit}[name]()
