"""The training loop: take steps, score the development split, keep the best model."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np

from seqwright.shared.atomic import write_file
from seqwright.shared.console import say
from seqwright.shared.contract import AnyTask, Learner
from seqwright.shared.data.batching import Arrays
from seqwright.shared.errors import UserError
from seqwright.shared.export.calling import Export
from seqwright.shared.run_folder import RunFolder
from seqwright.shared.training.checkpoints import load_checkpoint, save_checkpoint
from seqwright.shared.training.history import Check, History, Point
from seqwright.shared.training.monitor import Monitor
from seqwright.shared.training.schedule import learning_rate, marks, planned_steps
from seqwright.shared.training.step import TrainStep, find_strategy

CURVE_POINTS = 200
XLA_FROM_STEPS = 400
"""Compiling takes seconds for each shape, which a shorter run does not win back."""
SECONDS_TO_FINISH = 20
"""What a time limit sets aside for the export and the report."""


class Trainer:
    """Trains one copy of the model and scores another.

    The copy that is trained may be mirrored over devices and compute in half precision. The one
    that is scored, `served`, is plain float32, gets the averaged weights, and runs through the
    very functions that will be exported.

    Args:
        earlier: gives the learner whose weights training starts from.
    """

    def __init__(
        self, task: AnyTask, run: RunFolder, earlier: Callable[[], Learner[Any]] | None = None
    ) -> None:
        self._task, self._run, self._settings = task, run, run.config.training
        train = run.split("train")
        self._dev = run.split("dev").sample(self._settings.dev_examples)

        keras.utils.set_random_seed(self._settings.seed)
        self.served: Learner[Any] = task.learner(run.config, run.vocabulary)
        self.served.prepare(train)
        if earlier:
            self.served.inherit(earlier())
        self.serving = self.served.serving()
        self._batches = self.served.batches(train)
        self._planned = planned_steps(self._settings, self._batches.per_epoch)

        xla = {"on": True, "off": False}.get(self._settings.xla, self._planned >= XLA_FROM_STEPS)
        with find_strategy().scope():
            with _precision(self._settings.precision):
                trained = task.learner(run.config, run.vocabulary)
            trained.model.set_weights(self.served.model.get_weights())
            self._step = TrainStep(trained, self._settings, self._batches[0], xla)

    def train(self, started: float) -> History:
        """Run to the end from the last checkpoint, and leave the best weights in `served`.

        `started` is when the command began, by `time.monotonic`.
        """
        history = self._resume() or self._begin(started)
        checks = marks(self._settings.checks, history.steps)
        points = marks(CURVE_POINTS, history.steps) | checks
        clock_zero, recent = time.monotonic() - history.seconds, []
        with Monitor(history, self._run.logs) as monitor, _stop_requests() as stop:
            while history.step < history.steps:
                rate = learning_rate(self._settings, history.step, history.steps)
                recent.append(self._take_step(history.step, rate))
                history.step, history.seconds = history.step + 1, time.monotonic() - clock_zero
                if history.step in points:
                    loss, norm = np.mean(recent, axis=0)
                    history.curve.append(Point(step=history.step, loss=loss, gradient_norm=norm))
                    recent.clear()
                    monitor.show_point(rate)
                if history.step in checks:
                    self._check(history)
                    monitor.show_check()
                stopping = stop.is_set()
                if stopping or history.step in checks:
                    save_checkpoint(self._run.checkpoints, history, self._step.snapshot())
                if stopping:
                    say(f"Saved step {history.step}. To go on, add --resume to the same command.")
                    raise KeyboardInterrupt
        write_file(self._run.history_file, history.model_dump_json())
        self.served.model.load_weights(self._run.best_weights)
        self.served.finish(self._dev)
        self._run.keep(self.served.model)
        return history

    def _resume(self) -> History | None:
        if not (checkpoint := load_checkpoint(self._run.checkpoints)):
            return None
        history, snapshot = checkpoint
        self._step.restore(snapshot)
        say(f"Resuming at step {history.step} of {history.steps}.")
        return history

    def _begin(self, started: float) -> History:
        steps = self._planned
        if minutes := self._settings.max_minutes:
            steps = min(steps, self._steps_until(started + 60 * minutes))
        history = History(steps=steps, parameters=self.served.model.count_params())
        save_checkpoint(self._run.checkpoints, history, self._step.snapshot())  # fixes the length
        say(f"Training {history.parameters:,} weights for {steps:,} steps.")
        return history

    def _steps_until(self, deadline: float) -> int:
        """Time some steps and a check, and take the steps back."""
        start, shapes, times = self._step.snapshot(), set(), []
        for step in range(60):
            shape = tuple(array.shape for batch in self._feed(step) for array in batch.values())
            before = time.monotonic()
            self._take_step(step, self._settings.learning_rate / 100)
            if shape in shapes:  # the first step of each shape is mostly compilation
                times.append(time.monotonic() - before)
            shapes.add(shape)
            if sum(times) > 3:
                break
        self._step.restore(start)
        export = Export(self.serving.signatures, self._run.vocabulary)
        self._task.attempt(export, self._dev[:1], self._run.config)  # the first call traces
        before = time.monotonic()
        self._task.attempt(export, some := self._dev[::4], self._run.config)
        to_score = self._settings.checks * len(self._dev) + 2 * len(self._run.split("test"))
        scoring = (time.monotonic() - before) / len(some) * to_score
        left = deadline - time.monotonic() - scoring - SECONDS_TO_FINISH
        step_time = float(np.mean(times)) if times else 1.0
        return max(int(left / step_time), min(10, self._planned))

    def _feed(self, step: int) -> list[Arrays]:
        count = self._settings.accumulate
        return [self._batches[step * count + index] for index in range(count)]

    def _take_step(self, step: int, rate: float) -> tuple[float, float]:
        loss, norm = self._step(self._feed(step), step, rate)
        if not math.isfinite(loss):
            raise UserError(
                f"The loss became {loss} at step {step + 1}.",
                "Train again with a lower learning_rate. The best weights so far are kept.",
                self._run.path,
            )
        return loss, norm if math.isfinite(norm) else 0.0  # float16 overflowed: a skipped step

    def _check(self, history: History) -> None:
        self.served.model.set_weights(self._step.weights())
        self.served.calibrate(self._dev)
        export = Export(self.serving.signatures, self._run.vocabulary)
        predictions = self._task.attempt(export, self._dev, self._run.config)
        history.metric, metric = next(iter(self._task.score(self._dev, predictions).items()))
        history.higher_is_better = metric.higher_is_better
        history.checks.append(Check(step=history.step, score=metric.value))
        if history.best.step == history.step:
            self._run.keep(self.served.model)


@contextmanager
def _precision(policy: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that the loop stops between two steps."""
    stop = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
