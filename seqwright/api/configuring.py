"""The settings of a new run."""

from pathlib import Path

from seqwright.api.starting import Start
from seqwright.shared.config import Config
from seqwright.shared.contract import AnyTask
from seqwright.shared.errors import UserError
from seqwright.shared.recipes import Settings, build_config, read_recipe


def configure(
    task: AnyTask,
    data: str | Path | None,
    recipe: str | Path | None,
    settings: Settings,
    start: Start | None = None,
) -> Config:
    """Layers, each over those before: the default recipe, that for fine-tuning, the chosen one,
    a named set's settings, an earlier run's network, and the user's settings."""
    named = task.named_sets.get(data) if isinstance(data, str) else None
    recipes, of_set = ["default"], named.settings if named else {}
    if start and start.is_pretrained:  # a set's sizes and lengths are for training from scratch
        recipes.append("finetune")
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
