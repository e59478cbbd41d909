"""A run that is made of a trained model without training, and the cache of such runs."""

from pathlib import Path
from typing import Any

from filelock import FileLock

from seqwright.api.configuring import configure
from seqwright.api.run import Run
from seqwright.api.starting import FromCheckpoint, task_of
from seqwright.shared.atomic import draft_folder
from seqwright.shared.contract import AnyTask, Learner
from seqwright.shared.data.loading import load_data
from seqwright.shared.pretrained.checkpoint import HUB, Checkpoint
from seqwright.shared.run_folder import FORMAT, Manifest, lay_out
from seqwright.shared.training.history import History


def load(run: str | Path | Run) -> Run:
    """Open a run folder, or the model `hf://ORG/MODEL`, which is converted once into the cache."""
    if isinstance(run, Run):
        return run
    return _cached(Checkpoint.find(run)) if str(run).startswith(HUB) else Run(run)


def adopt(run: Run, learner: Learner[Any]) -> None:
    """Make a learner's weights the run's best, and export them."""
    run.folder.keep(learner.model)
    run.finish(
        learner, learner.serving(), History(steps=0, parameters=learner.model.count_params())
    )


def _cached(checkpoint: Checkpoint) -> Run:
    import pooch

    task, cache = task_of(checkpoint), pooch.os_cache("seqwright") / f"converted-{FORMAT}"
    path = cache / str(checkpoint).removeprefix(HUB).replace("/", "--")
    if not path.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / ".lock"):
            if not path.is_dir():
                _convert(task, FromCheckpoint(task, checkpoint), path)
    return Run(path)


def _convert(task: AnyTask, start: FromCheckpoint, path: Path) -> None:
    config = configure(task, None, None, {"max_steps": 0}, start)
    vocabulary = start.vocabulary(config)
    with draft_folder(path.parent) as scratch:
        data, draft = load_data(task, {}, config, scratch, vocabulary), scratch / "run"
        lay_out(draft, task, Manifest.of(task, config, "none", data, start.name), data)
        adopt(Run(draft), start.learner(config))
        draft.rename(path)
