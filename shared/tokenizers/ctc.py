"""What the processor of a CTC checkpoint says: the symbols that it writes, and its frames."""

import math
from typing import NamedTuple

from seqwright.shared.models.checkpoint import Checkpoint


class Frames(NamedTuple):
    sample_rate: int
    stride: int
    """Samples from one frame to the next."""
    receptive_field: int
    """Samples that one frame is computed from."""


def read_frames(checkpoint: Checkpoint) -> Frames:
    sizes, strides = checkpoint.config["conv_kernel"], checkpoint.config["conv_stride"]
    field = 1 + sum((size - 1) * math.prod(strides[:depth]) for depth, size in enumerate(sizes))
    return Frames(checkpoint.preprocessor.get("sampling_rate", 16_000), math.prod(strides), field)


def read_symbols(checkpoint: Checkpoint) -> list[tuple[str, int]]:
    """The blank (""), the space and the letters, each with its index in the head's outputs.

    Outputs such as <s> and <unk> are left out, as no transcript holds them.
    """
    ids = checkpoint.read("vocab.json", required=True)
    space = checkpoint.read("tokenizer_config.json").get("word_delimiter_token", "|")
    space, blank = ids[space if space in ids else " "], checkpoint.config["pad_token_id"]
    letters = [
        (token.lower(), index)
        for token, index in sorted(ids.items(), key=lambda item: item[1])
        if index not in (blank, space) and not (len(token) > 2 and token[0] in "<[")
    ]
    return [("", blank), (" ", space), *letters]
