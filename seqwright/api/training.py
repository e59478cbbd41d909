"""The whole job: check the data, train, export, evaluate."""

import itertools
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from seqwright.api.configuring import configure
from seqwright.api.converting import adopt
from seqwright.api.evaluation import evaluate
from seqwright.api.run import Run
from seqwright.api.starting import Start, find_start
from seqwright.shared.console import say, warn
from seqwright.shared.contract import AnyTask, Learner
from seqwright.shared.data.loading import announce, find_files, find_split, load_data
from seqwright.shared.errors import UserError
from seqwright.shared.export.calling import versions
from seqwright.shared.recipes import Settings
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
    start_from: str | Path | Run | None = None,
    max_minutes: float | None = None,
    max_steps: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
) -> Run:
    """Train a model and write its run folder.

    The arguments are the options of `seqwright train`, with `start_from` for `--from`.
    """
    started = time.monotonic()
    chosen = find_task(task)
    limits = {"max_minutes": max_minutes, "max_steps": max_steps, "seed": seed}
    given = {f"training.{name}": value for name, value in limits.items() if value is not None}
    start = find_start(chosen, start_from) if start_from else None
    config = configure(chosen, data, recipe, {**(settings or {}), **given}, start)

    files = find_files(chosen, data, config) if data else {}
    for split, source in (("dev", dev), ("test", test)):
        if source:
            files[split] = find_split(chosen, source, config, split)
    source_name = _source_name(chosen, data) if data or config.training.max_steps else "none"
    path = (
        Path(out).expanduser() if out else _default_folder(task, _label(source_name, start), resume)
    )
    _claim(path, resume)

    # Nothing is written to the run folder until the data has been found fit.
    with tempfile.TemporaryDirectory() as scratch:
        loaded = load_data(chosen, files, config, Path(scratch), start and start.vocabulary(config))
        manifest = Manifest.of(chosen, config, source_name, loaded, start.name if start else None)
        announce(loaded.findings)
        if sizes := [
            f"{name} {len(split):,}" for name, split in loaded.splits.items() if len(split)
        ]:
            say(", ".join(sizes) + ".")
        earlier = [start.learner(config)] if start else []  # so an unfit model also leaves no run
        with locked(path):
            _claim(path, resume)
            if not is_vacant(path) and (changes := read_manifest(path).differences(manifest)):
                cause = f"This run cannot be resumed, as {'; '.join(changes)}."
                raise UserError(cause, "Repeat the first command, or choose another --out.", path)
            lay_out(path, chosen, manifest, loaded)
            return _train_in(Run(path), earlier.pop if earlier else None, started)


def _train_in(run: Run, earlier: Callable[[], Learner[Any]] | None, started: float) -> Run:
    """`earlier` hands its learner over, so that the memory is free once the weights are copied."""
    start_tensorflow()
    from seqwright.shared.training.loop import Trainer

    folder = run.folder
    if versions(folder.exports):
        say("The run is trained already.")
    elif earlier and not folder.config.training.max_steps:
        adopt(run, earlier())
    else:
        trainer = Trainer(run.task, folder, earlier)
        history = trainer.train(started)
        if history.still_improving:
            warn(
                f"The development {history.metric} was still improving at the end. For a longer "
                f"run, --set min_steps={2 * history.steps} --max-steps {2 * history.steps}."
            )
        say("Exporting, and trying the export in a fresh process.")
        run.publish(trainer.served, trainer.serving, folder.config, folder.exports)
    if len(folder.split("test")):
        say("Scoring the test split.")
        evaluate(run)
    return run


def _source_name(task: AnyTask, data: str | Path | None) -> str:
    """A named set's name or a path's last part, which must not pass for a named set."""
    if not data or data in task.named_sets:
        return str(data or "generated")
    name = Path(data).resolve().name
    return f"{name} (own copy)" if name in task.named_sets else name


def _label(source: str, start: Start | None) -> str:
    """What a run is named after: its data or, if it has none, the model that it converts."""
    return Path(start.name.partition("@")[0]).name if start and source == "none" else source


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
