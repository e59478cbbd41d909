"""Fitting a model. This neither exports it nor sees the test split."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from seqwright.shared.backend import start_keras
from seqwright.shared.contract import AnySpec, Learner, Serving
from seqwright.shared.data.examples import Split
from seqwright.shared.training.checkpoints import Checkpoints
from seqwright.shared.training.history import History
from seqwright.shared.training.schedule import Budget


class Fitted(NamedTuple):
    learner: Learner[Any]
    """With the weights that did best on the development split."""
    serving: Serving
    """Its signatures, which are traced already."""
    history: History


def fit(
    spec: AnySpec,
    train: Split[Any],
    dev: Split[Any],
    folder: Path,
    initialize: Callable[[Learner[Any]], None] | None = None,
    budget: Budget | None = None,
) -> Fitted:
    """Train the model of `spec`, or go on from the latest checkpoint under `folder`.

    Args:
        folder: Gets `checkpoints/` and `logs/`.
        initialize: Sets the first weights. By default they are random.
        budget: For `max_minutes`. By default, the time counts from this call.
    """
    start_keras()
    from seqwright.shared.training.loop import Trainer

    budget = budget or Budget(time.monotonic())
    trainer = Trainer(spec, train, dev, Checkpoints(folder / "checkpoints"), initialize)
    history = trainer.train(budget, folder / "logs")
    return Fitted(trainer.served, trainer.serving, history)
