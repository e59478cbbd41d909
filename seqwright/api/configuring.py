"""From the options of `train` and `check` to a task, its settings and its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqwright.api.run import Run
from seqwright.api.starting import FINETUNE, Start, find_start
from seqwright.shared.config import Config
from seqwright.shared.contract import AnyTask
from seqwright.shared.data.loading import find_files, find_split
from seqwright.shared.errors import UserError
from seqwright.shared.recipes import Settings, build_config, read_recipe
from seqwright.tasks import find_task


@dataclass(frozen=True)
class Job:
    task: AnyTask
    config: Config
    files: dict[str, Path]
    """What is read for each split that the user gave."""
    source: str
    """A name for the data."""
    start: Start | None

    @classmethod
    def of(
        cls,
        name: str,
        data: str | Path | None,
        dev: str | Path | None,
        test: str | Path | None,
        recipe: str | Path | None,
        settings: Settings,
        start_from: str | Path | Run | None,
    ) -> "Job":
        task = find_task(name)
        start = find_start(task, start_from) if start_from else None
        config = configure(task, data, recipe, settings, start)
        files = find_files(task, data, config) if data else {}
        for split, given in (("dev", dev), ("test", test)):
            if given:
                files[split] = find_split(task, given, config, split)
        source = _source_name(task, data) if data or config.training.max_steps else "none"
        return cls(task, config, files, source, start)

    def earlier_vocabulary(self) -> Any:
        return self.start.vocabulary(self.config) if self.start else None


def configure(
    task: AnyTask,
    data: str | Path | None,
    recipe: str | Path | None,
    settings: Settings,
    start: Start | None = None,
) -> Config:
    """Layers, each over those before: the default recipe, that for the start, the chosen one,
    a named set's settings, an earlier run's network, and the user's settings."""
    named = task.named_sets.get(data) if isinstance(data, str) else None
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


def _source_name(task: AnyTask, data: str | Path | None) -> str:
    """A named set's name or a path's last part, which must not pass for a named set."""
    if not data or data in task.named_sets:
        return str(data or "generated")
    name = Path(data).resolve().name
    return f"{name} (own copy)" if name in task.named_sets else name
