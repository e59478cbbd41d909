"""What word vectors do for SST-2 with 1,000 training sentences and none of their phrases.

Usage: python benchmarks/vectors_for_sentiment.py VECTORS [SPLIT]

VECTORS is an embeddings run or a file, and SPLIT is test or dev. The figures are means over three
draws of the sentences. 200 further ones are the development split of each.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from random import Random

import seqwright
from seqwright.api.job import Job
from seqwright.shared.data.findings import Findings


def main(vectors: str, split: str = "test") -> None:
    job = Job.of("sentiment", "sst")
    train, scored = (
        list(job.task.reader.read(*job.files[name], job.config, Findings()))
        for name in ("train", split)
    )
    scores: dict[str, list[float]] = {"without vectors": [], "with vectors": []}
    for seed in range(3):
        drawn = Random(seed).sample(train, 1200)
        with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as runs:
            for name, examples in (
                ("train", drawn[:1000]),
                ("dev", drawn[1000:]),
                ("test", scored),
            ):
                lines = (json.dumps({"text": e.text, "label": e.label}) + "\n" for e in examples)
                Path(data, f"{name}.jsonl").write_text("".join(lines))
            for name, start in zip(scores, (None, vectors), strict=True):
                run = seqwright.train("sentiment", data, start_from=start, out=Path(runs, name))
                scores[name].append(run.metrics["metrics"]["accuracy"]["value"])
    for name, each in scores.items():
        print(f"{name:<17}{statistics.mean(each):.1f} ({min(each):.1f} to {max(each):.1f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
