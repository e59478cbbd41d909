"""The whole job: check the data, train, export, evaluate."""

import itertools
import re
import tempfile
import time
from pathlib import Path

from seqwright.api.evaluation import evaluate
from seqwright.api.exporting import publish_learner
from seqwright.api.run import Run
from seqwright.shared.config import Config
from seqwright.shared.console import say, warn
from seqwright.shared.contract import AnyTask
from seqwright.shared.data.loading import announce, find_files, find_split, load_data
from seqwright.shared.errors import UserError
from seqwright.shared.export.calling import versions
from seqwright.shared.recipes import Settings, build_config, read_recipe
from seqwright.shared.run_folder import Manifest, is_vacant, lay_out, locked, read_manifest
from seqwright.shared.runtime import start_tensorflow
from seqwright.tasks import find_task


def train(
    task: str,
    data: str | Path | None = None,
    *,
    dev: str | Path | None = None,
    test: str | Path | None = None,
    recipe: str | Path | None = None,
    settings: Settings | None = None,
    max_minutes: float | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
) -> Run:
    """Train a model and write its run folder. The arguments are those of `seqwright train`."""
    started = time.monotonic()
    chosen = find_task(task)
    limits = {"max_minutes": max_minutes, "max_steps": max_steps, "seed": seed}
    given = {f"training.{name}": value for name, value in limits.items() if value is not None}
    config = configure(chosen, data, recipe, {**(settings or {}), **given})

    files = find_files(chosen, data, config) if data else {}
    for split, source in (("dev", dev), ("test", test)):
        if source:
            files[split] = find_split(chosen, source, config, split)
    source_name = _source_name(chosen, data)
    path = Path(out).expanduser() if out else _default_folder(task, source_name, resume)
    _claim(path, resume)

    # Nothing is written to the run folder until the data has been found fit.
    with tempfile.TemporaryDirectory() as scratch:
        loaded = load_data(chosen, files, config, Path(scratch))
        manifest = Manifest.of(chosen, config, source_name, loaded)
        announce(loaded.findings)
        say(", ".join(f"{name} {len(split):,}" for name, split in loaded.splits.items()) + ".")
        with locked(path):
            _claim(path, resume)
            if not is_vacant(path) and (changes := read_manifest(path).differences(manifest)):
                cause = f"This run cannot be resumed, as {'; '.join(changes)}."
                raise UserError(cause, "Repeat the first command, or choose another --out.", path)
            lay_out(path, chosen, manifest, loaded)
            return _train_in(Run(path), started)


def configure(
    task: AnyTask, data: str | Path | None, recipe: str | Path | None, settings: Settings
) -> Config:
    """The default recipe, under the chosen one, under a named set's settings, under the user's."""
    named = task.named_sets.get(data) if isinstance(data, str) else None
    recipes = task.folder / "recipes"
    return build_config(
        task.config_type,
        read_recipe("default", recipes),
        read_recipe(recipe or (named.recipe if named else "default"), recipes),
        (None, named.settings if named else {}),
        (None, settings),
    )


def _train_in(run: Run, started: float) -> Run:
    start_tensorflow()
    from seqwright.shared.training.loop import Trainer

    folder = run.folder
    if not versions(folder.exports):
        trainer = Trainer(run.task, folder)
        history = trainer.train(started)
        if history.still_improving:
            warn(
                f"The development {history.metric} was still improving at the end. For a longer "
                f"run, --set min_steps={2 * history.steps} --max-steps {2 * history.steps}."
            )
        say("Exporting, and trying the export in a fresh process.")
        publish_learner(run, folder.config, trainer.served, trainer.serving, folder.exports)
    say("Scoring the test split.")
    evaluate(run)
    return run


def _source_name(task: AnyTask, data: str | Path | None) -> str:
    """A named set's name or a path's last part, which must not pass for a named set."""
    if not data or data in task.named_sets:
        return str(data or "generated")
    name = Path(data).resolve().name
    return f"{name} (own copy)" if name in task.named_sets else name


def _claim(path: Path, resume: bool) -> None:
    if is_vacant(path):
        return
    if not resume:
        remedy = "Choose another --out, delete it, or add --resume to continue a run in it."
        raise UserError("This already exists, and training would overwrite it.", remedy, path)
    read_manifest(path)


def _default_folder(task: str, source: str, resume: bool) -> Path:
    """`saved_models/TASK-DATA`, numbered if that is taken; to resume, the last one taken."""
    stem = "-".join([task, *re.findall(r"\w+", source.partition(".")[0])])
    last = None
    for number in itertools.count(1):
        path = Path("saved_models", stem if number == 1 else f"{stem}-{number}")
        if is_vacant(path):
            break
        last = path
    return last if resume and last else path
