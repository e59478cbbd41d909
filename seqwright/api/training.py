"""The whole job: check the data, train, export, evaluate."""

import itertools
import re
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from seqwright.api.configuring import Job
from seqwright.api.converting import adopt
from seqwright.api.evaluation import evaluate
from seqwright.api.run import Run
from seqwright.api.starting import Start
from seqwright.shared.atomic import draft_folder
from seqwright.shared.console import say, warn
from seqwright.shared.data.loading import load_data
from seqwright.shared.data.locating import DataArgument
from seqwright.shared.errors import UserError
from seqwright.shared.recipes import Settings
from seqwright.shared.run_folder import (
    Manifest,
    clear_drafts,
    is_vacant,
    lay_out,
    locked,
    read_manifest,
)
from seqwright.shared.runtime import own_random_state, start_keras
from seqwright.shared.training.cluster import Cluster
from seqwright.shared.training.signals import interrupt, on_stop_request


def train(
    task: str,
    data: DataArgument = None,
    *,
    dev: DataArgument = None,
    test: DataArgument = None,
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

    The arguments are the options of `seqwright train`, with `start_from` for `--from`. `data`,
    `dev` and `test` also take a list of paths, a list of records, or a DataFrame.
    """
    started, cluster = time.monotonic(), Cluster.of_environment()
    limits = {"max_minutes": max_minutes, "max_steps": max_steps, "seed": seed}
    given = {f"training.{name}": value for name, value in limits.items() if value is not None}
    job = Job.of(task, data, dev, test, recipe, {**(settings or {}), **given}, start_from)
    if cluster.workers > 1 and not out:
        remedy = "Give all of them one --out, on a file system that they share."
        raise UserError("Several workers cannot choose a run folder.", remedy)
    path = Path(out).expanduser() if out else _default_folder(job, resume)

    # In this order, since TensorFlow's strategy for several workers takes SIGTERM for itself.
    with _joined(cluster), on_stop_request(interrupt), own_random_state():
        try:
            return _lead(job, path, resume, started) if cluster.is_chief else _follow(job, path)
        except KeyboardInterrupt:
            if not is_vacant(path):
                say("To go on, add --resume to the same command.")
            raise


def _lead(job: Job, path: Path, resume: bool, started: float) -> Run:
    """Nothing is written to the run folder until the data has been found fit."""
    _claim(path, resume)
    task, config, start = job.task, job.config, job.start
    with draft_folder() as scratch:
        loaded = load_data(
            task,
            job.files,
            config,
            scratch,
            job.earlier_vocabulary(),
            start.words if start else (),
            job.findings,
        )
        manifest = Manifest.of(task, config, job.source, loaded, start.name if start else None)
        if start:
            start.load(config)
        with locked(path):
            _claim(path, resume)
            if not is_vacant(path) and (changes := _stored_manifest(path).differences(manifest)):
                cause = f"This run cannot be resumed, as {'; '.join(changes)}."
                raise UserError(cause, "Repeat the first command, or choose another --out.", path)
            clear_drafts(path)
            lay_out(path, task, manifest, loaded)
            return _train_in(Run(path), start, started)


def _train_in(run: Run, start: Start | None, started: float) -> Run:
    start_keras()
    from seqwright.shared.training.devices import wait_for_all
    from seqwright.shared.training.loop import Trainer

    wait_for_all()  # the other workers may open the run now
    if run.folder.is_finished:
        say("The run is trained already.")
    elif start and not run.folder.config.training.max_steps:
        adopt(run, start.converted(run))
    else:
        trainer = Trainer(run.task, run.folder, start.fill if start else None)
        history = trainer.train(started)
        if history.still_improving:
            warn(
                f"The development {history.metric} was still improving at the end. For a longer "
                f"run, --set min_steps={2 * history.steps} --max-steps {2 * history.steps}."
            )
        run.finish(trainer.served, trainer.serving, history)
        del trainer  # the report needs its memory
    if len(run.folder.split("test")):
        say("Scoring the test split.")
        evaluate(run)
    return run


def _follow(job: Job, path: Path) -> Run:
    """A worker other than the chief gets its data and its first weights from the run folder."""
    from seqwright.shared.training.devices import wait_for_all
    from seqwright.shared.training.loop import Trainer

    wait_for_all()
    run = Run(path)
    if run.folder.config != job.config:
        raise UserError("The chief has other settings.", "Give all workers one command.", path)
    if job.config.training.max_steps and not run.folder.is_finished:
        Trainer(run.task, run.folder).follow(time.monotonic())
    return run


def _joined(cluster: Cluster) -> AbstractContextManager[None]:
    if cluster.workers == 1:
        return nullcontext()
    start_keras()
    from seqwright.shared.training.devices import joined

    return joined(cluster)


def _claim(path: Path, resume: bool) -> None:
    if is_vacant(path):
        return
    if not resume:
        remedy = "Choose another --out, delete it, or add --resume to continue a run in it."
        raise UserError("This already exists, and training would overwrite it.", remedy, path)
    read_manifest(path)


def _stored_manifest(path: Path) -> Manifest:
    """With its settings spelt as this version spells them."""
    folder = Run(path).folder
    return folder.manifest.model_copy(update={"config": folder.config.model_dump(mode="json")})


def _default_folder(job: Job, resume: bool) -> Path:
    """`saved_models/TASK-DATA`, numbered if that is taken; to resume, the last one taken."""
    source = job.source
    if job.start and source == "none":  # a run without data is named after the model it converts
        source = Path(job.start.name.partition("@")[0]).name
    stem = "-".join([job.task.name, *re.findall(r"\w+", source.partition(".")[0])])
    last = None
    for number in itertools.count(1):
        path = Path("saved_models", stem if number == 1 else f"{stem}-{number}")
        if is_vacant(path):
            break
        last = path
    return last if resume and last else path
