"""Each task at its usual size and at ten times that: the time and memory of `train` and `predict`.

Usage: python benchmarks/scale.py [TASK]...

Training takes a few steps without XLA, and is scored on a few examples, since neither depends on
the size. It exits with 1 if time grows over 12 times or memory over 1.5 times.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from seqwright.api.job import Job
from seqwright.shared.data.findings import Findings
from seqwright.tasks.dates.generator import generate
from seqwright.tasks.sentiment.records import with_phrases

STEPS, HELD_OUT = 30, 40

# `train`, printing a line after each step.
TIMED = """
import seqwright.cli, seqwright.shared.backend as runtime
runtime.start_tensorflow()
from seqwright.shared.training.step import TrainStep
step = TrainStep.__call__
TrainStep.__call__ = lambda *args: (step(*args), print("step", flush=True))[0]
seqwright.cli.main()
"""


class Case(NamedTuple):
    records: Callable[[int], Iterator[Any]]
    """For 1 or 10: the training data, as objects for JSON Lines or as plain text."""
    input_of: Callable[[Any], str]
    inputs: int
    settings: tuple[str, ...] = ()


def read(task: str, data: str) -> Iterator[Any]:
    job = Job.of(task, data)
    return job.task.reader.read(*job.files["train"], job.config, Findings())


def copies(task: str, data: str, record: Callable[[Any, str], Any], expand: Any = iter) -> Any:
    """Each copy's examples end in a word of its own, so that they are no duplicates."""
    return lambda times: (
        record(example, f"copy{n}") for n in range(times) for example in expand(read(task, data))
    )


def tenths(task: str, data: str, record: Callable[[Any], Any]) -> Any:
    return lambda times: map(record, itertools.islice(read(task, data), 0, None, 10 // times))


def dates(times: int) -> Iterator[Any]:
    examples = itertools.islice(generate(Random(0)), 20_000 * times)
    return ({"text": example.text, "iso": example.date} for example in examples)


CASES = {
    "ner": Case(
        copies("ner", "conll2003", lambda e, x: {"text": f"{e.text} {x}", "spans": e.spans}),
        lambda record: record["text"],
        3000,
    ),
    "sentiment": Case(
        copies(
            "sentiment",
            "sst",
            lambda e, x: {"text": f"{e.text} {x}", "label": e.label},
            with_phrases,
        ),
        lambda record: record["text"],
        3000,
    ),
    "lm": Case(copies("lm", "tinyshakespeare", lambda e, _: e.text), lambda text: text[:20], 100),
    "dates": Case(dates, lambda record: record["text"], 1000),
    "translation": Case(
        copies(
            "translation",
            "multi30k",
            lambda e, x: {"source": f"{e.text} {x}", "target": e.references},
        ),
        lambda record: record["source"],
        100,
    ),
    "speech": Case(
        copies("speech", "an4", lambda e, _: {"path": e.path, "text": e.transcript}),
        lambda record: record["path"],
        100,
    ),
    "embeddings": Case(tenths("embeddings", "novels100", lambda e: e.text), lambda _: "king", 1000),
    "captions": Case(
        tenths("captions", "flickr8k_128", lambda e: {"image": e.path, "caption": e.captions}),
        lambda record: record["image"],
        100,
        ("--set=image_size=64",),
    ),
}


def timed(*words: object) -> tuple[list[tuple[float, str]], float, float]:
    """Each line of output with its time, the whole time, and the peak memory in GB."""
    start, pipes = time.time(), {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *map(str, words)], text=True, **pipes) as process:
        lines = [(time.time() - start, line) for line in process.stdout]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {words}")
    return lines, time.time() - start, usage.ru_maxrss / 1e6


def measure(task: str, times: int, folder: Path) -> dict[str, float]:
    case, run = CASES[task], folder / "run"
    first = list(itertools.islice(case.records(1), max(case.inputs, HELD_OUT)))
    is_text = isinstance(first[0], str)
    data, held_out = (folder / f"{name}.{'txt' if is_text else 'jsonl'}" for name in ("a", "b"))
    for path, records in ((data, case.records(times)), (held_out, first[:HELD_OUT])):
        with path.open("w") as file:
            file.writelines(record if is_text else json.dumps(record) + "\n" for record in records)
    inputs = [" ".join(case.input_of(record).split()) + "\n" for record in first[: case.inputs]]
    (folder / "inputs.txt").write_text("".join(inputs * times))

    options = ["--dev", held_out, "--test", held_out, "--set=checks=1", *case.settings]
    lines, whole, peak = timed(
        "-c", TIMED, "train", task, "--data", data, *options, "--max-steps", STEPS, "--out", run
    )
    steps = [seconds for seconds, line in lines if line.startswith("step")]
    answers, predicting, predict_peak = timed(
        "-m", "seqwright", "predict", run, "--input", folder / "inputs.txt"
    )
    return {
        "to the first step, s": steps[0],
        "last step to report, s": whole - steps[-1],
        "train, GB": peak,
        "first answer, s": answers[0][0],
        "predict, s": predicting,
        "predict, GB": predict_peak,
    }


def main(tasks: list[str]) -> bool:
    floor = min(timed("-c", "import os, tensorflow; os._exit(0)")[1] for _ in range(3))
    helping = min(timed("-m", "seqwright", "--help")[1] for _ in range(3))
    print(f"import tensorflow {floor:.2f} s, --help {helping:.2f} s")
    holds = True
    for task in tasks:
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as ten:
            usual, larger = measure(task, 1, Path(one)), measure(task, 10, Path(ten))
        print(task)
        for name in usual:
            growth = larger[name] / usual[name]
            is_fine = growth <= (1.5 if name.endswith("GB") else 12)
            figures = f"{usual[name]:7.2f}{larger[name]:8.2f}{growth:6.1f}x"
            print(f"  {name:<24}{figures}{'' if is_fine else '  too much'}", flush=True)
            holds &= is_fine
    return holds


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or list(CASES)))
