"""Opening a run, or a hub model, which is first converted into a run in the cache."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from seqwright.api.job import Job
from seqwright.api.onnx_run import RECORD_FILE, OnnxRun
from seqwright.api.run import Run
from seqwright.api.warm_start import task_of
from seqwright.shared.atomic import staging_dir
from seqwright.shared.errors import UserError
from seqwright.shared.models.checkpoint import HUB, Checkpoint
from seqwright.shared.runs.manifest import FORMAT
from seqwright.shared.runs.writing import create_run


def load(
    run: str | Path | Run, *, source_lang: str | None = None, target_lang: str | None = None
) -> Run:
    """Open a run.

    Args:
        run: A run folder; an ONNX folder; or `hf://ORG/MODEL`, which is converted once, into the
            user's cache.
        source_lang: For a translator from the hub that knows several: the language to read.
        target_lang: The language that it is to write. A run is checked against both.

    Returns:
        The run. Its export is loaded when it is first needed.

    Raises:
        UserError: If there is no such run, or the model is not supported.
    """
    options = {"source_lang": source_lang, "target_lang": target_lang}
    languages = {name: value for name, value in options.items() if value}
    if str(run).startswith(HUB):
        return _cached(Checkpoint.find(str(run)), languages)
    if not isinstance(run, Run):
        path = Path(run).expanduser()
        folder = path.parent if path.name == "model.onnx" else path
        run = OnnxRun(folder) if (folder / RECORD_FILE).is_file() else Run(path)
    for name, value in languages.items():
        if (own := getattr(run.config.data, name, None) or "").casefold() != value.casefold():
            cause = f"A run's languages are fixed, and this one's {name} is {own or 'not stated'}."
            raise UserError(cause, f"Leave out --{name.replace('_', '-')}.", run.path)
    return run


def _cached(checkpoint: Checkpoint, languages: Mapping[str, str]) -> Run:
    import pooch

    cache = pooch.os_cache("seqwright") / f"converted-{FORMAT}"
    pair = (f"--{name[0]}-{quote(value, safe='')}" for name, value in languages.items())
    path = cache / (str(checkpoint).removeprefix(HUB).replace("/", "--") + "".join(pair))
    if not path.is_dir():
        settings = {"max_steps": 0, **languages}
        job = Job.of(task_of(checkpoint).name, settings=settings, start_from=checkpoint)
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / ".lock"), staging_dir() as scratch:
            if job.start and not path.is_dir():
                manifest, spec, splits = job.prepare(scratch)
                create_run(path, manifest, spec, splits, job.start.untrained(spec))
    return Run(path)
