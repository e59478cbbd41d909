"""What the two sides of a comparison share. Each is a process that does a turn when told to."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

Turn = Callable[[], Any]
"""Does the work once, and returns what its quality is judged by."""
Side = Callable[[Path], Turn]
"""Loads and warms up, from a folder that holds the row's inputs."""

SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
T5, WAV2VEC2 = "google-t5/t5-small", "facebook/wav2vec2-base-960h"
GPT2, NEW_TOKENS = "openai-community/gpt2", 64
WHISPER = "openai/whisper-base"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PROMPT, BEAMS = "translate English to German: ", 4
ROBERTA, ROWS, WIDTH, TUNING_STEPS, TUNING_RATE = "FacebookAI/roberta-base", 16, 32, 6, 2e-5
WARM_STEPS, STEPS, RATE = 5, 100, 0.002


def inputs(folder: Path) -> Any:
    return json.loads((folder / "inputs.json").read_bytes())


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def warmed(work: Callable[[Sequence[T]], Any], items: Sequence[T]) -> Turn:
    work(items[:: max(len(items) // 4, 1)])
    return lambda: work(items)


def serve(sides: Mapping[str, Side]) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # libraries print too
    turn = sides[sys.argv[1]](Path(sys.argv[2]))
    print(file=answers, flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        outputs = turn()
        seconds = time.perf_counter() - start
        # getrusage would count the peak of the parent process too.
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e6
        print(json.dumps([seconds, peak, outputs]), file=answers, flush=True)
