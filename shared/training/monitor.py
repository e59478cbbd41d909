"""Progress reporting: a terminal bar, a line per evaluation, and TensorBoard logs."""

from pathlib import Path
from types import TracebackType
from typing import Self

import tensorflow as tf
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from seqwright.shared.backend import file_errors
from seqwright.shared.console import console, say
from seqwright.shared.training.history import History


class Monitor:
    def __init__(self, history: History, logs: Path) -> None:
        self._history, self._logs = history, logs
        with file_errors(logs):
            self._writer = tf.summary.create_file_writer(str(logs))
        self._bar = Progress(
            TextColumn("Training"),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}"),
            TimeRemainingColumn(),
            TextColumn("left"),
            console=console,
            transient=True,
            refresh_per_second=2,
            disable=not console.is_terminal,
        )
        self._row = self._bar.add_task("", total=history.steps, completed=history.step)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        if console.is_terminal:
            self._bar.stop()
        with file_errors(self._logs):
            self._writer.close()

    def show_point(self, rate: float) -> None:
        point = self._history.curve[-1]
        self._bar.update(self._row, completed=point.step, description=f"loss {point.loss:.3f}")
        self._log(loss=point.loss, gradient_norm=point.gradient_norm, learning_rate=rate)

    def show_check(self) -> None:
        history, check = self._history, self._history.checks[-1]
        self._log(**{f"dev_{history.metric}": check.score})
        loss = f"loss {history.curve[-1].loss:.3f}" if history.curve else "untrained "
        say(
            f"step {check.step:>{len(str(history.steps))}}/{history.steps}  "
            f"{history.seconds:4.0f} s  {loss}  "
            f"dev {history.metric} {check.score:.3f}{'  best' if check == history.best else ''}"
        )

    def _log(self, **values: float) -> None:
        with file_errors(self._logs), self._writer.as_default(step=self._history.step):
            for name, value in values.items():
                tf.summary.scalar(name, value)
