"""Exporting a run's best model."""

from contextlib import nullcontext
from pathlib import Path

from seqwright.api.converting import load
from seqwright.api.run import Run
from seqwright.shared.recipes import Settings, adjust
from seqwright.shared.run_folder import locked


def export(
    run: str | Path | Run, to: str | Path | None = None, settings: Settings | None = None
) -> Path:
    """Write the next version of the SavedModel under `to`, or in the run, and return its path.

    `settings` become the decoding of its `serving_default`.
    """
    run = load(run)
    config = adjust(run.folder.config, settings or {}, ["decoding"])
    with nullcontext() if to else locked(run.path):
        learner = run.learner(config)
        base = Path(to).expanduser() if to else run.folder.exports
        return run.publish(learner, learner.serving(), config, base)
