"""The default classifier against its baseline on small data: each UCI file, on three splits.

Usage: python benchmarks/small_sentiment.py

Each split shuffles a file's 1,000 sentences by its seed and holds out 200 for testing. `train`
cuts its development split from the other 800.
"""

import random
import statistics
import tempfile
from pathlib import Path

import seqwright
from seqwright.tasks import TASKS

SEEDS = (0, 1, 2)


def accuracies(file: Path, seed: int, start_from: str | None = None) -> tuple[float, float]:
    lines = file.read_bytes().splitlines(keepends=True)
    random.Random(seed).shuffle(lines)
    with tempfile.TemporaryDirectory() as scratch:
        train, test, out = (Path(scratch, name) for name in ("a.txt", "b.txt", "run"))
        train.write_bytes(b"".join(lines[200:]))
        test.write_bytes(b"".join(lines[:200]))
        scores = seqwright.train(
            "sentiment", train, test=test, seed=seed, start_from=start_from, out=out
        ).metrics
    return scores["metrics"]["accuracy"]["value"], scores["baseline"]["accuracy"]["value"]


def uci_files() -> list[Path]:
    (folder,) = TASKS["sentiment"].reader.named_sets["uci_sentiment"].fetch()["train"]
    return sorted(folder.glob("*_labelled.txt"))


def main() -> None:
    for file in uci_files():
        runs = [accuracies(file, seed) for seed in SEEDS]
        ours, baseline = map(statistics.mean, zip(*runs, strict=True))
        print(f"{file.name:<28} model {ours:.1f}  baseline {baseline:.1f}", flush=True)


if __name__ == "__main__":
    main()
