"""A pretrained language model's token ids and perplexity, beside those of transformers.

Usage: python benchmarks/perplexity.py ORG/MODEL FILE     with the `peers` extra

It scores the file's last 12,000 characters in passages of 1,500, each after the end-of-text token.
"""

import math
import sys
from pathlib import Path

import tensorflow as tf
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import seqwright
from seqwright.shared.tokenizers.base import make_tokenizer


@torch.inference_mode()
def main(name: str, file: str) -> None:
    run, whole = seqwright.load(f"hf://{name}"), Path(file).read_text()
    tokenizer, lines = AutoTokenizer.from_pretrained(name), whole.splitlines(keepends=True)
    ours = make_tokenizer(run.spec.backbone.tokenizer)(tf.constant(lines)).to_list()
    same = sum(a == b for a, b in zip(ours, tokenizer(lines).input_ids, strict=True))
    print(f"{same:,} of {len(lines):,} lines have the same ids")

    passages = [whole[-12_000:][start : start + 1500] for start in range(0, 12_000, 1500)]
    rows = run.export.rows("score", text=passages)
    nats, count = -sum(row["log_prob"] for row in rows), sum(row["length"] for row in rows)
    model, theirs = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32), 0.0
    for ids in tokenizer(passages).input_ids:
        inputs = torch.tensor([[tokenizer.eos_token_id, *ids]])
        theirs += model(inputs, labels=inputs).loss.item() * len(ids)
    print(f"perplexity {math.exp(nats / count):.4f}; transformers {math.exp(theirs / count):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
