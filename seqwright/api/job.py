"""From the options of `train` and `check` to a task, its settings and its files."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from seqwright.api.run import Run
from seqwright.api.warm_start import FINETUNE, Start, find_start
from seqwright.shared.backend import start_keras
from seqwright.shared.config.recipes import Settings, build_config, read_recipe
from seqwright.shared.config.sections import Config
from seqwright.shared.contract import AnySpec, AnyTask, ModelSpec
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.loading import Data, WarmStart, check_data, inline_held_out
from seqwright.shared.data.locating import (
    DataArgument,
    Files,
    Given,
    as_given,
    find_files,
    find_split,
    with_held_out,
)
from seqwright.shared.data.records import Records
from seqwright.shared.errors import Origin, UserError
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.runs.manifest import Manifest
from seqwright.tasks import find_task


@dataclass(frozen=True)
class Job:
    task: AnyTask
    config: Config
    files: Files
    """What is read for each split that the user gave."""
    source: str
    """A name for the data."""
    start: Start | None
    findings: Findings
    is_whole: bool = False
    """Whether all of the data is one split, as for an audit."""

    @classmethod
    def of(
        cls,
        name: str,
        data: DataArgument = None,
        dev: DataArgument = None,
        test: DataArgument = None,
        recipe: str | Path | None = None,
        settings: Settings | None = None,
        start_from: str | Path | Run | Checkpoint | None = None,
        findings: Findings | None = None,
        is_whole: bool = False,
    ) -> "Job":
        task = find_task(name)
        start = find_start(task, start_from) if start_from else None
        given, findings = as_given(data), findings or Findings()
        config = configure(task, given[0] if given else None, recipe, settings or {}, start)
        files = find_files(task, given, config, findings)
        if is_whole and files:
            files = {"train": [source for sources in files.values() for source in sources]}
        is_named = any(each in task.reader.named_sets for each in given)
        if files and "train" not in files and config.training.max_steps and not is_named:
            split, (file, *_) = next(iter(files.items()))
            cause = f"Its name says that it is the {split} split, which is never trained on."
            remedy = "Add the training data to --data or, to train on this file, rename it."
            raise UserError(cause, remedy, Origin(str(file)))
        held_out = {
            split: find_split(task, named, config, split, findings)
            for split, named in (("dev", as_given(dev)), ("test", as_given(test)))
            if named
        }
        source = " + ".join(_source_name(task, each) for each in given)
        source = source or ("generated" if config.training.max_steps else "none")
        return cls(
            task,
            config,
            with_held_out(files, held_out, findings),
            source,
            start,
            findings,
            is_whole,
        )

    @cached_property
    def start_spec(self) -> AnySpec | None:
        return self.start.spec(self.config) if self.start else None

    def check(self, scratch: Path) -> Data:
        """Read the data into the folder `scratch`, and check it. This needs no TensorFlow."""
        inherited = WarmStart()
        if self.start and self.start_spec:
            inherited = WarmStart(self.start_spec.vocabulary, self.start.replay(self.config))
        return check_data(
            self.task, self.files, self.config, scratch, inherited, self.findings, self.is_whole
        )

    def prepare(self, scratch: Path) -> tuple[Manifest, AnySpec, Mapping[str, Split[Any]]]:
        """All that the run folder holds before training. This also loads the start's weights."""
        data = self.check(scratch)
        self.findings.announce()
        vocabulary, splits = data.vocabulary, inline_held_out(self.task, data.splits)
        backbone = self.start_spec.backbone if self.start_spec else None
        if self.config.training.max_steps and not backbone:
            start_keras()
            builder = self.task.builder
            vocabulary = builder.finalize_vocabulary(vocabulary, splits["train"], self.config)
        spec = ModelSpec(self.task, self.config, vocabulary, backbone)
        if self.start:
            spec = self.start.extend(spec)
            self.start.load(self.start_spec)
        notes = self.findings.notes + self.findings.warnings
        start = self.start.name if self.start else None
        return Manifest.of(spec, splits, self.source, start, notes), spec, splits


def configure(
    task: AnyTask,
    data: Given | None,
    recipe: str | Path | None,
    settings: Settings,
    start: Start | None = None,
) -> Config:
    """Layers, each over those before: the default recipe, that for the start, the chosen one,
    a named set's settings, an earlier run's network, and the user's settings."""
    named = task.reader.named_sets.get(data) if isinstance(data, str) else None
    recipes, of_set = ["default"], named.settings if named else {}
    if start and start.recipe and (task.folder / f"recipes/{start.recipe}.toml").exists():
        recipes.append(start.recipe)
    if FINETUNE in recipes:  # a set's sizes and lengths are for training from scratch
        of_set = {k: v for k, v in of_set.items() if k in task.config_type().data.model_dump()}
    if chosen := recipe or (named.recipe if named else None):
        recipes.append(str(chosen))
    config = build_config(
        task.config_type,
        *(read_recipe(name, task.folder / "recipes") for name in recipes),
        (None, of_set),
        (None, start.settings if start else {}),
        (None, settings),
    )
    if not (config.training.max_steps or start):
        raise UserError(
            "0 steps only convert a model.", "Name one with --from, or allow more steps."
        )
    return config


def _source_name(task: AnyTask, data: Given) -> str:
    """A named set's name or a path's last part, which must not pass for a named set."""
    if isinstance(data, Records) or data in task.reader.named_sets:
        return str(data)
    name = Path(data).resolve().name
    return f"{name} (own copy)" if name in task.reader.named_sets else name
