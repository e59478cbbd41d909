"""The real-time factor and peak memory of `predict`, on five minutes and on an hour of audio.

Usage: python benchmarks/speech.py RUN [KEY=VALUE]...

The audio is the run's test clips end to end, over and over. The word error rate of each whole
recording shows what hearing it in windows costs.
"""

import itertools
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import jiwer
import soundfile

import seqwright
from seqwright.tasks.speech.audio import samples_of
from seqwright.tasks.speech.records import SAMPLE_RATE


def measure(path: str, minutes: int, settings: dict[str, str]) -> None:
    run, said = seqwright.load(path), []
    with tempfile.TemporaryDirectory() as scratch:
        recording = Path(scratch, "long.flac")
        with soundfile.SoundFile(recording, "w", SAMPLE_RATE, 1) as file:
            clips = itertools.cycle(run.split("test"))
            while file.frames < minutes * 60 * SAMPLE_RATE:
                file.write(samples_of(clip := next(clips)))
                said.append(clip.transcript)
        run.predict([run.task.example_input], settings)  # loading is not timed
        start = time.perf_counter()
        (answer,) = run.predict([recording], settings)
        factor = (time.perf_counter() - start) / (60 * minutes)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    wer = 100 * jiwer.wer(" ".join(said), answer["transcript"])
    print(f"{minutes} min: real-time factor {factor:.4f}, peak {peak:.2f} GB, WER {wer:.1f}")


if __name__ == "__main__":
    given = dict(pair.split("=") for pair in sys.argv[2:])
    for length in (5, 60):  # a process each, for its own peak
        context = multiprocessing.get_context("spawn")
        process = context.Process(target=measure, args=(sys.argv[1], length, given))
        process.start()
        process.join()
