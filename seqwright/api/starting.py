"""What `--from` names: a pretrained model or an earlier run, as a vocabulary and weights."""

from pathlib import Path
from typing import Any

from seqwright.api.run import Run
from seqwright.shared.config import Config
from seqwright.shared.contract import AnyTask, Learner
from seqwright.shared.errors import UserError
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.recipes import Settings, flatten
from seqwright.shared.runtime import start_tensorflow
from seqwright.tasks import TASKS


class FromCheckpoint:
    is_pretrained = True

    def __init__(self, task: AnyTask, checkpoint: Checkpoint) -> None:
        if checkpoint.kind not in task.architectures:
            raise checkpoint.refusal(f"It is a {checkpoint.kind} model.", _supported(task))
        self._task, self._checkpoint, self.name = task, checkpoint, str(checkpoint)
        self.settings: Settings = {}

    def vocabulary(self, config: Config) -> Any:
        if not (config.training.max_steps or self._checkpoint.has_head(self._task.head)):
            saved_as = ", ".join(self._checkpoint.config.get("architectures") or ["a bare model"])
            cause = f"It was saved as {saved_as}, so it has no head for {self._task.name}."
            raise self._checkpoint.refusal(
                cause, "Fine-tune it with --data, and without --max-steps 0."
            )
        self._checkpoint.fetch()
        self._vocabulary = self._task.converted(self._checkpoint, config)
        return self._vocabulary

    def learner(self, config: Config) -> Learner[Any]:
        start_tensorflow()
        from seqwright.shared.pretrained.weights import Weights

        learner, weights = self._task.learner(config, self._vocabulary), Weights(self._checkpoint)
        learner.model.load(weights, self._checkpoint)
        weights.require_all_used()
        return learner


class FromRun:
    def __init__(self, task: AnyTask, run: Run) -> None:
        if run.task is not task:
            cause = f"This is a {run.task.name} run."
            raise UserError(cause, f"Start {task.name} from a run of its own.", run.path)
        self._run, self.name = run, run.path.resolve().name
        self.is_pretrained = run.is_pretrained
        earlier = flatten(run.folder.config)
        self.settings: Settings = {k: v for k, v in earlier.items() if k.startswith("model.")}

    def vocabulary(self, config: Config) -> Any:
        for name, value in config.model:
            if value != self.settings[f"model.{name}"] and not isinstance(value, float):  # a rate
                cause = f"{name} is part of the earlier run's network, and cannot change."
                raise UserError(cause, "Leave it as it was, or train without --from.")
        return self._run.folder.vocabulary

    def learner(self, config: Config) -> Learner[Any]:
        return self._run.learner(config)


Start = FromCheckpoint | FromRun


def find_start(task: AnyTask, source: str | Path | Run) -> Start:
    if isinstance(source, Run):
        return FromRun(task, source)
    if Path(source, "run.json").expanduser().is_file():
        return FromRun(task, Run(source))
    return FromCheckpoint(task, Checkpoint.find(source))


def task_of(checkpoint: Checkpoint) -> AnyTask:
    fitting = [task for task in TASKS.values() if checkpoint.kind in task.architectures]
    for task in fitting:
        if checkpoint.has_head(task.head):
            return task
    if not fitting:
        raise checkpoint.refusal(f"It is a {checkpoint.kind} model.", _supported(*TASKS.values()))
    names = " or ".join(task.name for task in fitting)
    remedy = f"Fine-tune it: seqwright train TASK --from {checkpoint.name} --data FILE."
    raise checkpoint.refusal(f"It has no head for {names}.", remedy)


def _supported(*tasks: AnyTask) -> str:
    each = (
        f"{t.name} starts from {', '.join(t.architectures.values())}"
        for t in tasks
        if t.architectures
    )
    return f"{'; '.join(each) or 'This task starts only from a run of its own'}."
