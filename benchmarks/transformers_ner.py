"""transformers' F1 for a converted tagger's checkpoint, on the tokens of the run's test split.

Usage: python benchmarks/transformers_ner.py RUN ORG/MODEL

It needs the `peers` extra. Each word gets the likeliest tag of its first piece.
"""

import sys

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

import seqwright
from seqwright.shared.data.examples import chunks
from seqwright.tasks.ner.tags import to_spans


@torch.no_grad()
def main(path: str, name: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForTokenClassification.from_pretrained(name)
    run, right, total = seqwright.load(path), 0, 0
    for examples in chunks(sorted(run.split("test"), key=lambda e: len(e.text)), 32):
        words = [list(example.words) for example in examples]
        inputs = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        best = model(**inputs).logits.argmax(-1).tolist()
        for row, example in enumerate(examples):
            firsts = map(inputs.word_ids(row).index, range(len(example)))
            given = set(to_spans([model.config.id2label[best[row][first]] for first in firsts]))
            wanted = set(example.token_spans(example.tokens))
            right, total = right + len(given & wanted), total + len(given) + len(wanted)
    ours = run.metrics["metrics"]["f1"]["value"]
    print(f"F1: transformers {200 * right / total:.2f}, Seqwright {ours:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
