"""Pretrained speech models on long recordings, on noise, with a transcript and with hotwords.

Usage: python benchmarks/recordings.py longform | silence | align | hotwords [DATA BOOST...]
"""

import csv
import os
import random
import sys
from collections import Counter
from pathlib import Path

import jiwer
import numpy as np

import seqwright
from seqwright.api.job import Job
from seqwright.shared.data.findings import Findings
from seqwright.tasks.speech import audio
from seqwright.tasks.speech.augmenting import noise
from seqwright.tasks.speech.ctc_recognition import CtcRecogniser
from seqwright.tasks.speech.hotwords import Hotwords
from seqwright.tasks.speech.numbers import spell_as
from seqwright.tasks.speech.records import SAMPLE_RATE
from seqwright.tasks.speech.spelling import normalise

WHISPER, WAV2VEC2 = "hf://openai/whisper-base", "hf://facebook/wav2vec2-base-960h"
DATA = Path(os.environ["SEQWRIGHT_DATA"])
CHAPTER = DATA / "longform/7312-92432.flac"


def utterances() -> list[tuple[float, float, str]]:
    with CHAPTER.with_suffix(".segments.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [(float(row["start"]), float(row["end"]), row["text"]) for row in rows]


def longform() -> None:
    run, parts = seqwright.load(WHISPER), utterances()
    reference = normalise(" ".join(text for *_, text in parts))
    alone = [audio.media_fragment(CHAPTER, start, end) for start, end, _ in parts]
    for name, files in (("whole", [CHAPTER]), ("one by one", alone)):
        heard = normalise(" ".join(answer["transcript"] for answer in run.predict(files)))
        print(f"{name}: WER {100 * jiwer.wer(reference, spell_as(reference, heard, 'en')):.2f}")


def silence(seed: str = "0") -> None:
    """Half a minute each of silence, a hum, chords, and noise of seven levels and colours."""
    rng, size = np.random.default_rng(int(seed)), 30 * SAMPLE_RATE
    time = np.arange(size) / SAMPLE_RATE
    notes = 220 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12, 16], (3, 60)).repeat(size // 60, 1) / 12)
    chords = 0.1 * np.sin(2 * np.pi * notes * time).sum(axis=0) * np.exp(-4 * (time % 0.5))
    sounds = [np.zeros(size), 0.05 * np.sin(2 * np.pi * 50 * time), chords]
    sounds += [level * noise(size, rng) for level in np.geomspace(0.0005, 0.2, 7)]
    (answer,) = seqwright.load(WHISPER).predict([np.concatenate(sounds)])
    print(len(answer["words"]), "words", answer["transcript"])


def align() -> None:
    run, parts = seqwright.load(WAV2VEC2), utterances()
    words = seqwright.align(run, CHAPTER, " ".join(text for *_, text in parts))["words"]
    done, good = 0, 0
    for start, end, text in parts:
        alone = seqwright.align(run, audio.media_fragment(CHAPTER, start, end), text)["words"][0]
        found, done = words[done]["start"], done + len(text.split())
        good += start <= found < end and abs(found - start - alone["start"]) <= 0.1
    unplaced = sum("placed" in word for word in words)
    print(f"{good} of {len(parts)} utterances; {unplaced} of {len(words)} words not placed")


def hotwords(data: str = "librispeech", *boosts: str) -> None:
    """The words that the model misses and that PTB lacks, among 100 that are not spoken."""
    run = seqwright.load(WAV2VEC2)
    if data == "longform":
        clips = [
            (audio.media_fragment(CHAPTER, a, b), normalise(text)) for a, b, text in utterances()
        ]
    else:
        job = Job.of("speech", data)
        (source,) = next(iter(job.files.values()))
        clips = [
            (c.path, c.transcript) for c in job.task.reader.read(source, job.config, Findings())
        ]
    references, alphabet = [text for _, text in clips], run.spec.vocabulary.alphabet
    recogniser = CtcRecogniser(run.export, run.config.decoding, run.spec.vocabulary)
    heard = list(recogniser.with_emissions(audio.stream(path) for path, _ in clips))

    def missed(transcripts: list[str]) -> Counter[str]:
        pairs = zip(references, transcripts, strict=True)
        return sum((Counter(a.split()) - Counter(b.split()) for a, b in pairs), Counter())

    common, before = (
        {*(DATA / "ptb/ptb.train.txt").read_text().split()},
        [a.transcript for a, _ in heard],
    )
    terms = sorted(word for word in missed(before) if word not in common and word.isascii())
    rare = {*normalise((DATA / "tinyshakespeare/input.txt").read_text()).split()} - common
    others = sorted(word for word in rare - {*" ".join(references).split()} if word.isalpha())
    listed = Hotwords(", ".join([*terms, *random.Random(0).sample(others, 100)]), alphabet)
    for boost in [None, *map(float, boosts or [run.config.decoding.hotword_boost])]:
        after = (
            before
            if boost is None
            else [
                " ".join(word.word for word in listed.mend(a.words, emissions, boost))
                for a, emissions in heard
            ]
        )
        lost = missed(after)
        of_terms, wer = sum(lost[term] for term in terms), 100 * jiwer.wer(references, after)
        print(
            f"boost {boost}: {of_terms} terms missed, {lost.total() - of_terms} others; {wer=:.2f}"
        )


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    {f.__name__: f for f in (longform, silence, align, hotwords)}[name](*arguments)
