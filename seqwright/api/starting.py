"""What `--from` names: a pretrained model, an earlier run or word vectors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqwright.api.run import Run
from seqwright.shared.config import Config
from seqwright.shared.console import say
from seqwright.shared.contract import AnyTask, Learner
from seqwright.shared.errors import UserError
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.vectors import WordVectors, read_vectors
from seqwright.shared.recipes import Settings, flatten
from seqwright.shared.runtime import start_keras
from seqwright.tasks import TASKS

FINETUNE = "finetune"


class Start(ABC):
    name: str
    recipe: str | None
    """Lies over the default recipe, if the task has one of this name."""
    settings: Settings
    words: Sequence[str] = ()
    """Those that have a vector to start from."""

    @abstractmethod
    def vocabulary(self, config: Config) -> Any:
        """The model's own, which the data's is added to; None if there is no model."""

    @abstractmethod
    def load(self, config: Config) -> None:
        """Read the weights. This comes before the run folder, so an unfit model leaves none."""

    @abstractmethod
    def fill(self, learner: Learner[Any]) -> None:
        """Put them into a learner, once."""

    @abstractmethod
    def converted(self, run: Run) -> Learner[Any]:
        """The learner of a run that takes no steps."""


class FromModel(Start):
    _loaded: list[Learner[Any]]
    """Emptied on use, so that the memory is free for training."""

    @abstractmethod
    def learner(self, config: Config) -> Learner[Any]: ...

    def load(self, config: Config) -> None:
        self._loaded = [self.learner(config)]

    def fill(self, learner: Learner[Any]) -> None:
        learner.inherit(self._loaded.pop())

    def converted(self, run: Run) -> Learner[Any]:
        return self._loaded.pop()


class FromCheckpoint(FromModel):
    recipe = FINETUNE

    def __init__(self, task: AnyTask, checkpoint: Checkpoint) -> None:
        if checkpoint.kind not in task.architectures:
            raise checkpoint.refusal(f"It is a {checkpoint.kind} model.", _supported(task))
        self._task, self._checkpoint, self.name = task, checkpoint, str(checkpoint)
        self.settings = {}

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
        start_keras()
        from seqwright.shared.pretrained.weights import Weights

        learner, weights = self._task.learner(config, self._vocabulary), Weights(self._checkpoint)
        learner.model.load(weights, self._checkpoint)
        weights.require_all_used()
        return learner


class FromRun(FromModel):
    def __init__(self, task: AnyTask, run: Run) -> None:
        if run.task is not task:
            cause = f"This is a {run.task.name} run."
            raise UserError(cause, f"Start {task.name} from a run of its own.", run.path)
        self._run, self.name = run, run.path.resolve().name
        self.recipe = FINETUNE if run.is_pretrained else None
        earlier = flatten(run.folder.config)
        self.settings = {k: v for k, v in earlier.items() if k.startswith("model.")}

    def vocabulary(self, config: Config) -> Any:
        for name, value in config.model:
            if value != self.settings[f"model.{name}"] and not isinstance(value, float):  # a rate
                cause = f"{name} is part of the earlier run's network, and cannot change."
                raise UserError(cause, "Leave it as it was, or train without --from.")
        return self._run.folder.vocabulary

    def learner(self, config: Config) -> Learner[Any]:
        return self._run.learner(config)


class FromVectors(Start):
    recipe = "vectors"

    def __init__(self, task: AnyTask, path: Path, vectors: WordVectors) -> None:
        self._task, self._path, self._vectors, self.words = task, path, vectors, vectors.words
        self.name = f"{path.resolve().name}@{vectors.checksum[:12]}"
        self.settings = {f"model.{task.word_size}": vectors.values.shape[1]}

    def vocabulary(self, config: Config) -> None:
        width, wanted = self._vectors.values.shape[1], getattr(config.model, self._task.word_size)
        if width != wanted:
            cause = (
                f"The vectors have {width} numbers each, but {self._task.word_size} is {wanted}."
            )
            raise UserError(cause, "Leave that setting out, and it follows the file.", self._path)
        if not (config.training.max_steps or self._task.is_word_table):
            cause = f"Word vectors alone are no {self._task.name} model."
            raise UserError(cause, "Train it with --data, and without --max-steps 0.", self._path)

    def load(self, config: Config) -> None:
        """They have been read already, for their width."""

    def fill(self, learner: Learner[Any]) -> None:
        table = learner.word_table()
        assert table
        say(f"{table.fill(self._vectors):,} of {len(table.words):,} words start from a vector.")

    def converted(self, run: Run) -> Learner[Any]:
        start_keras()
        self.fill(learner := run.task.learner(run.folder.config, run.folder.vocabulary))
        return learner


def find_start(task: AnyTask, source: str | Path | Run) -> Start:
    path = source.path if isinstance(source, Run) else Path(source).expanduser()
    if (path / "run.json").is_file():
        run = Run(path)
        if run.task is not task and run.task.is_word_table and task.word_size:
            return FromVectors(task, path, run.word_vectors())
        return FromRun(task, run)
    if path.is_file() and task.word_size:
        return FromVectors(task, path, read_vectors(path))
    return FromCheckpoint(task, Checkpoint.find(str(source)))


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
