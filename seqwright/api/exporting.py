"""Exporting a run's best model."""

from pathlib import Path
from typing import Any

from seqwright.api.run import Run, load
from seqwright.shared.config import Config
from seqwright.shared.contract import Learner, Serving
from seqwright.shared.recipes import Settings, adjust

PROBES = 16
"""How many development examples an export is tried on."""


def export(
    run: str | Path | Run, to: str | Path | None = None, settings: Settings | None = None
) -> Path:
    """Write the next version of the SavedModel under `to`, or in the run, and return its path.

    `settings` become the decoding of its `serving_default`.
    """
    run = load(run)
    config = adjust(run.folder.config, settings or {}, ["decoding"])
    learner = run.learner(config)
    base = Path(to).expanduser() if to else run.folder.exports
    return publish_learner(run, config, learner, learner.serving(), base)


def publish_learner(
    run: Run, config: Config, learner: Learner[Any], serving: Serving, base: Path
) -> Path:
    from seqwright.shared.export.writing import publish

    probes = run.task.probes(run.folder.split("dev").sample(PROBES), config)
    return publish(learner.model, serving, config.decoding, probes, base)
