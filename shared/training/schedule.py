"""How long to train, and at what learning rate."""

import math
from typing import NamedTuple

from seqwright.shared.config.sections import TrainingConfig


class Budget(NamedTuple):
    """The time outside the training steps that counts against `max_minutes`."""

    started: float
    """When the command began, by `time.monotonic`."""
    test_examples: int = 0
    """Number of test examples to be scored after training."""


def planned_steps(config: TrainingConfig, batches_per_epoch: int) -> int:
    steps = math.ceil(config.epochs * batches_per_epoch / config.accumulate)
    return min(max(steps, config.min_steps), config.max_steps)


def learning_rate(config: TrainingConfig, step: int, steps: int) -> float:
    """The learning rate at `step`, counted from 0: linear warm-up, then decay."""
    warmup = math.ceil(config.warmup * steps)
    if step < warmup:
        return config.learning_rate * (step + 1) / warmup
    progress = (step - warmup) / (steps - warmup)
    factor = {
        "linear": 1 - progress,
        "cosine": (1 + math.cos(math.pi * progress)) / 2,
        "inverse_sqrt": math.sqrt((warmup + 1) / (step + 1)),
        "constant": 1.0,
    }
    return config.learning_rate * factor[config.decay]


def evenly_spaced_steps(count: int, steps: int) -> set[int]:
    """`count` evenly spaced step numbers, including the last step."""
    return {math.ceil(steps * (mark + 1) / count) for mark in range(count)}
