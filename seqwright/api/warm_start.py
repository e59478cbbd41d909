"""What `--from` names: a pretrained model, an earlier run or word vectors."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from seqwright.api.run import Run
from seqwright.shared.config.recipes import Settings, flatten
from seqwright.shared.config.sections import Config, LabelTraining
from seqwright.shared.console import say
from seqwright.shared.contract import AnySpec, AnyTask, Learner, ModelSpec
from seqwright.shared.data.examples import Split
from seqwright.shared.data.split_names import SPLITS
from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import Export
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.registry import architectures_of
from seqwright.shared.runs.start_scores import save_start_metrics
from seqwright.shared.text.word_vectors import WordVectors, read_vectors
from seqwright.tasks import working_tasks

AUTO, FINETUNE = "auto", "finetune"


class Start(ABC):
    name: str
    recipe: str | None
    """Lies over the default recipe, if the task has one of this name."""
    settings: Settings

    @abstractmethod
    def spec(self, config: Config) -> AnySpec | None:
        """The starting model, whose vocabulary the data extends; None if there is no model."""

    def replay(self, config: Config) -> Mapping[str, Split[Any]]:
        """The splits that the starting model learnt from, if they are to join the new ones."""
        return {}

    def score(self, run: Run) -> None:
        """Store the loaded model's scores on the test split of `run`, if it can answer yet."""
        return

    def extend(self, spec: AnySpec) -> AnySpec:
        """Add to the new run's finished vocabulary."""
        return spec

    @abstractmethod
    def load(self, spec: AnySpec | None) -> None:
        """Read the weights. This comes before the run folder, so an unfit model leaves none."""

    @abstractmethod
    def initialize(self, learner: Learner[Any]) -> None:
        """Put the weights into the new run's learner."""

    def untrained(self, spec: AnySpec) -> Learner[Any]:
        """The learner of a run that takes no steps."""
        self.initialize(learner := spec.learner())
        return learner


class FromModel(Start):
    can_answer = True
    _spec: AnySpec
    _loaded: Learner[Any] | None = None
    """Dropped on use, so that the memory is free for training."""

    @abstractmethod
    def learner(self, spec: AnySpec) -> Learner[Any]: ...

    def load(self, spec: AnySpec | None) -> None:
        assert spec
        self._spec, self._loaded = spec, self.learner(spec)

    def score(self, run: Run) -> None:
        """A model that has none of the test split's labels has no scores worth comparing."""
        if not (self._loaded and self.can_answer):
            return
        test, labels = list(run.split("test")), run.task.builder.labels(self._spec.vocabulary)
        if not labels or {*labels} & {label for example in test for label in example.labels}:
            say("Scoring the test split with the model that training starts from.")
            predictor = self._spec.predictor(Export(self._loaded.serving().signatures))
            metrics = run.task.scorer.score(test, predictor.predict_examples(test))
            save_start_metrics(run.path, metrics)

    def initialize(self, learner: Learner[Any]) -> None:
        learner.warm_start(self.untrained(self._spec))

    def untrained(self, spec: AnySpec) -> Learner[Any]:
        loaded, self._loaded = self._loaded, None
        return loaded or self.learner(self._spec)


class FromAuto(Start):
    """Stands in for a checkpoint until `choose_start` has seen the data."""

    name, recipe = AUTO, FINETUNE

    def __init__(self, task: AnyTask) -> None:
        if not task.auto_start:
            raise UserError(f"{task.name} has no --from auto.", f"Name a model. {_supported(task)}")
        self.search, self.settings = task.auto_start, {}

    def spec(self, config: Config) -> None:
        if not config.training.max_steps:
            raise UserError("--from auto chooses a model to train.", "Leave out --max-steps 0.")

    def load(self, spec: AnySpec | None) -> None:
        raise AssertionError("No checkpoint has been chosen.")

    def initialize(self, learner: Learner[Any]) -> None:
        self.load(None)


class FromCheckpoint(FromModel):
    recipe = FINETUNE

    def __init__(self, task: AnyTask, checkpoint: Checkpoint) -> None:
        if not (head := task.head_for(checkpoint.model_type)):
            raise checkpoint.refusal(f"It is a {checkpoint.model_type} model.", _supported(task))
        self._task, self._head, self._checkpoint = task, head, checkpoint
        self.name, self.settings = str(checkpoint), {}
        self.can_answer = checkpoint.has_head(head.class_suffix)

    def spec(self, config: Config) -> AnySpec:
        checkpoint = self._checkpoint
        if not (config.training.max_steps or self.can_answer):
            saved_as = ", ".join(checkpoint.config.get("architectures") or ["a bare model"])
            cause = f"It was saved as {saved_as}, so it has no head for {self._task.name}."
            raise checkpoint.refusal(cause, "Fine-tune it with --data, and without --max-steps 0.")
        checkpoint.fetch()
        return ModelSpec(self._task, config, *self._head.from_pretrained(checkpoint, config))

    def learner(self, spec: AnySpec) -> Learner[Any]:
        from seqwright.shared.models.weights import Weights

        try:
            learner = spec.learner()
        except ValidationError as error:
            raise self._checkpoint.unsupported(error) from error
        learner.load_checkpoint(weights := Weights(self._checkpoint))
        weights.require_all_used()
        return learner


class FromRun(FromModel):
    def __init__(self, task: AnyTask, run: Run) -> None:
        if run.task is not task:
            cause = f"This is a {run.task.name} run."
            raise UserError(cause, f"Start {task.name} from a run of its own.", run.path)
        self._run, self.name = run, run.path.resolve().name
        self.recipe = FINETUNE if run.spec.backbone else "continued"
        self.settings = {k: v for k, v in flatten(run.config).items() if k.startswith("model.")}

    def spec(self, config: Config) -> AnySpec:
        for name, value in config.model:
            if value != self.settings[f"model.{name}"] and not isinstance(value, float):  # a rate
                cause = f"{name} is part of the earlier run's network, and cannot change."
                raise UserError(cause, "Leave it as it was, or train without --from.")
        return replace(self._run.spec, config=config)

    def replay(self, config: Config) -> Mapping[str, Split[Any]]:
        if isinstance(config.training, LabelTraining) and not config.training.new_head:
            return {name: self._run.split(name) for name in SPLITS}
        return {}

    def learner(self, spec: AnySpec) -> Learner[Any]:
        return self._run.learner(spec.config)


class FromVectors(Start):
    recipe = "vectors"

    def __init__(self, task: AnyTask, path: Path, vectors: WordVectors) -> None:
        assert task.word_vectors
        self._task, self._part, self._path, self._vectors = task, task.word_vectors, path, vectors
        self.name = f"{path.resolve().name}@{vectors.checksum[:12]}"
        self.settings = {f"model.{self._part.size_setting}": vectors.values.shape[1]}

    def spec(self, config: Config) -> None:
        setting, width = self._part.size_setting, self._vectors.values.shape[1]
        if width != (wanted := getattr(config.model, setting)):
            cause = f"The vectors have {width} numbers each, but {setting} is {wanted}."
            raise UserError(cause, "Leave that setting out, and it follows the file.", self._path)
        if not (config.training.max_steps or self._part.is_whole_model):
            cause = f"Word vectors alone are no {self._task.name} model."
            raise UserError(cause, "Train it with --data, and without --max-steps 0.", self._path)

    def extend(self, spec: AnySpec) -> AnySpec:
        vocabulary = self._part.add_words(spec.vocabulary, self._vectors.words, spec.config)
        return replace(spec, vocabulary=vocabulary)

    def load(self, spec: AnySpec | None) -> None:
        """They have been read already, for their width."""

    def initialize(self, learner: Learner[Any]) -> None:
        table = learner.word_table()
        assert table
        say(f"{table.fill(self._vectors):,} of {len(table.words):,} words start from a vector.")


def find_start(task: AnyTask, source: str | Path | Run | Checkpoint) -> Start:
    if source == AUTO:
        return FromAuto(task)
    if isinstance(source, Checkpoint):
        return FromCheckpoint(task, source)
    path = source.path if isinstance(source, Run) else Path(source).expanduser()
    if (path / "run.json").is_file():
        run = Run(path)
        is_vectors = run.task.word_vectors and run.task.word_vectors.is_whole_model
        if run.task is not task and is_vectors and task.word_vectors:
            return FromVectors(task, path, run.word_vectors())
        return FromRun(task, run)
    if path.is_file() and task.word_vectors:
        return FromVectors(task, path, read_vectors(path))
    return FromCheckpoint(task, Checkpoint.find(str(source)))


def task_of(checkpoint: Checkpoint) -> AnyTask:
    """The task whose head the checkpoint was saved with."""
    tasks, fitting = list(working_tasks()), []
    for task in tasks:
        if head := task.head_for(checkpoint.model_type):
            if checkpoint.has_head(head.class_suffix):
                return task
            fitting.append(task.name)
    if not fitting:
        raise checkpoint.refusal(f"It is a {checkpoint.model_type} model.", _supported(*tasks))
    remedy = f"Fine-tune it: seqwright train TASK --from {checkpoint.name} --data FILE."
    raise checkpoint.refusal(f"It has no head for {' or '.join(fitting)}.", remedy)


def _supported(*tasks: AnyTask) -> str:
    sentences = []
    for task in tasks:
        found = [each for head in task.heads for each in architectures_of(head.protocol).values()]
        if titles := [each.title for each in found if each.title]:
            sentences.append(f"{task.name} starts from {', '.join(titles)}")
    return f"{'; '.join(sentences) or 'This task starts only from a run of its own'}."
