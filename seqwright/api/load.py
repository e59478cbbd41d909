"""Opening a run, or a hub model, which is first converted into a run in the cache."""

from pathlib import Path

from filelock import FileLock

from seqwright.api.job import Job
from seqwright.api.onnx_run import RECORD_FILE, OnnxRun
from seqwright.api.run import Run
from seqwright.api.warm_start import task_of
from seqwright.shared.atomic import staging_dir
from seqwright.shared.models.checkpoint import HUB, Checkpoint
from seqwright.shared.runs.manifest import FORMAT
from seqwright.shared.runs.writing import create_run


def load(run: str | Path | Run) -> Run:
    """Open a run.

    Args:
        run: A run folder; an ONNX folder; or `hf://ORG/MODEL`, which is converted once, into the
            user's cache.

    Returns:
        The run. Its export is loaded when it is first needed.

    Raises:
        UserError: If there is no such run, or the model is not supported.
    """
    if isinstance(run, Run):
        return run
    if str(run).startswith(HUB):
        return _cached(Checkpoint.find(run))
    path = Path(run).expanduser()
    folder = path.parent if path.name == "model.onnx" else path
    return OnnxRun(folder) if (folder / RECORD_FILE).is_file() else Run(path)


def _cached(checkpoint: Checkpoint) -> Run:
    import pooch

    cache = pooch.os_cache("seqwright") / f"converted-{FORMAT}"
    path = cache / str(checkpoint).removeprefix(HUB).replace("/", "--")
    if not path.is_dir():
        job = Job.of(task_of(checkpoint).name, settings={"max_steps": 0}, start_from=checkpoint)
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / ".lock"), staging_dir() as scratch:
            if job.start and not path.is_dir():
                manifest, spec, splits = job.prepare(scratch)
                create_run(path, manifest, spec, splits, job.start.untrained(spec))
    return Run(path)
