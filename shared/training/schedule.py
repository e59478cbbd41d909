"""How long to train, and at what learning rate."""

import math
from typing import NamedTuple

from seqwright.shared.config.sections import TrainingConfig


class Budget(NamedTuple):
    """What `max_minutes` has to cover, beside training."""

    started: float
    """When the command began, by `time.monotonic`."""
    test_examples: int = 0
    """How many will be scored afterwards."""


def planned_steps(config: TrainingConfig, batches_per_epoch: int) -> int:
    wanted = math.ceil(config.epochs * batches_per_epoch / config.accumulate)
    return min(max(wanted, config.min_steps), config.max_steps)


def learning_rate(config: TrainingConfig, step: int, steps: int) -> float:
    """The rate for `step`, counted from 0: a straight climb, then the decay."""
    climb = math.ceil(config.warmup * steps)
    if step < climb:
        return config.learning_rate * (step + 1) / climb
    done = (step - climb) / (steps - climb)
    factor = {
        "linear": 1 - done,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
        "inverse_sqrt": math.sqrt((climb + 1) / (step + 1)),
        "constant": 1.0,
    }
    return config.learning_rate * factor[config.decay]


def marks(count: int, steps: int) -> set[int]:
    """`count` evenly spread step numbers, the last step among them."""
    return {math.ceil(steps * (mark + 1) / count) for mark in range(count)}
