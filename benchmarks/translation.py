"""Further figures for translation runs, each on its own test split.

Usage: python benchmarks/translation.py speed RUN         sentences per second and peak memory
       python benchmarks/translation.py tokenised RUN     German BLEU as Multi30k papers give it
       python benchmarks/translation.py lengths RUN...    BLEU by the number of source words

`tokenised` needs `pip install sacremoses`.
"""

import json
import multiprocessing
import resource
import sys
import time

import sacrebleu

import seqwright

LENGTHS = {"up to 8": range(9), "9 to 12": range(9, 13), "13 to 17": range(13, 18)}
LENGTHS |= {"18 or more": range(18, 1000), "all": range(1000)}


def time_width(path: str, width: int) -> None:
    run = seqwright.load(path)
    texts = [example.text for example in run.split("test")]
    run.predict(texts[:1])  # loading is not timed
    start = time.perf_counter()
    run.predict(texts, {"beam_width": width})
    rate = len(texts) / (time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"beam {width}: {rate:.0f} sentences/s, peak {peak:.2f} GB", flush=True)


def speed(path: str) -> None:
    for width in (1, 5):  # a process each, for its own peak
        process = multiprocessing.get_context("spawn").Process(
            target=time_width, args=(path, width)
        )
        process.start()
        process.join()


def predictions(path: str) -> list[dict[str, str]]:
    lines = (seqwright.load(path).report / "predictions.jsonl").read_bytes().splitlines()
    return list(map(json.loads, lines))


def tokenised(path: str) -> None:
    from sacremoses import MosesPunctNormalizer, MosesTokenizer

    normaliser, tokenizer = MosesPunctNormalizer("de"), MosesTokenizer("de")
    outputs, references = (
        [
            tokenizer.tokenize(normaliser.normalize(row[side].lower()), return_str=True)
            for row in rows
        ]
        for rows in [predictions(path)]
        for side in ("translation", "expected")
    )
    print(sacrebleu.corpus_bleu(outputs, [references], tokenize="none", force=True))


def lengths(*paths: str) -> None:
    for path in paths:
        print(path)
        for name, words in LENGTHS.items():
            rows = [row for row in predictions(path) if len(row["text"].split()) in words]
            outputs, references = (
                [row[key] for row in rows] for key in ("translation", "expected")
            )
            bleu = sacrebleu.corpus_bleu(outputs, [references]).score
            print(f"  {name:<12}{len(rows):>5} sentences  {bleu:.1f}")


if __name__ == "__main__":
    {"speed": speed, "tokenised": tokenised, "lengths": lengths}[sys.argv[1]](*sys.argv[2:])
