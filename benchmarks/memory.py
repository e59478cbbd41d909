"""Peak memory when one text of 20,000 characters comes among short ones.

Usage: python benchmarks/memory.py [TASK | RUN]...

A task is trained for a few steps on its sample, with such a text in the training and development
data. Each signature of the export then gets it among 255 short texts, in a process without
Seqwright. Given a run, only the signatures are measured. It exits with 1 if one passes 1.5 GB.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scale import read, timed

import seqwright

CHARACTERS, ROWS, LIMIT_GB = 20_000, 256, 1.5

RECORDS: dict[str, Callable[[str, Any], Any]] = {
    "ner": lambda text, like: {"text": text, "spans": like.spans},
    "sentiment": lambda text, like: {"text": text, "label": like.label},
    "lm": lambda text, _: text,
    "dates": lambda text, like: {"text": text, "iso": like.date},
    "translation": lambda text, like: {"source": text, "target": like.references},
    "embeddings": lambda text, _: text,
}
"""From a text and the example that it begins with, to a line of the data."""

SIGNATURES = {
    "ner": ["tag_tokens"],
    "sentiment": ["explain"],
    "lm": ["generate", "score", "score_after", "next_tokens"],
    "dates": ["translate", "transcribe"],
    "translation": ["translate", "score"],
    "embeddings": ["nearest", "vectors"],
}

CALL = """
import json, pathlib, sys
import tensorflow as tf, tensorflow_text
export, name, file = sys.argv[1:]
texts = json.loads(pathlib.Path(file).read_text())
inputs = dict.fromkeys(["text", "context", "translation"], texts) | {
    "tokens": tf.strings.split(texts).to_tensor(), "seed": [0] * len(texts), "length": 200,
    "temperature": 1.0, "top_k": 0, "top_p": 1.0, "count": 10, "among": 10**6, "date_order": "auto",
    "min_score": 0.5, "beam_width": 4, "length_penalty": 1.0, "n_best": 1, "length_limit": 2.0,
}
model = tf.saved_model.load(export)
function = model.signatures[name]
function(**{key: tf.constant(inputs[key]) for key in function.structured_input_signature[1]})
"""


def long_text(texts: list[str]) -> str:
    """On one line, and beginning with the first."""
    joined = " ".join(texts).replace("\n", " ") + " "
    return (joined * (1 + CHARACTERS // len(joined)))[:CHARACTERS]


def train(task: str, folder: Path) -> Path:
    examples = list(read(task, "sample"))
    long = RECORDS[task](long_text([example.text for example in examples]), examples[0])
    records = [long, *(RECORDS[task](example.text, example) for example in examples)]
    is_text = isinstance(long, str)
    data, dev = (folder / f"{name}.{'txt' if is_text else 'jsonl'}" for name in ("a", "b"))
    for path, part in ((data, records), (dev, records[:ROWS])):
        path.write_text("\n".join(part if is_text else map(json.dumps, part)))
    options = ["--data", data, "--dev", dev, "--test", dev, "--set=checks=1", "--max-steps=40"]
    *_, peak = timed("-m", "seqwright", "train", task, *options, "--out", folder / "run")
    print(f"  {'train':<16}{peak:5.2f} GB", flush=True)
    return folder / "run"


def signatures_fit(path: Path, folder: Path) -> bool:
    run = seqwright.load(path)
    lines = [line for e in read(run.task.name, "sample") for line in e.text.splitlines() if line]
    texts = [long_text(lines), *(line[:100] for line in lines[: ROWS - 1])]
    (folder / "texts.json").write_text(json.dumps(texts))
    peaks = []
    for name in ("serving_default", *SIGNATURES[run.task.name]):
        peaks.append(timed("-c", CALL, run.export_path, name, folder / "texts.json")[2])
        print(f"  {name:<16}{peaks[-1]:5.2f} GB", flush=True)
    return max(peaks) < LIMIT_GB


def main(names: list[str]) -> bool:
    holds = True
    for name in names:
        print(name)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            holds &= signatures_fit(train(name, folder) if name in RECORDS else Path(name), folder)
    return holds


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or list(RECORDS)))
