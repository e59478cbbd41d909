"""Exporting a run's best model."""

from contextlib import nullcontext
from pathlib import Path

from seqwright.api.converting import load
from seqwright.api.run import Run
from seqwright.shared.data.formats import OTHER_KINDS, TABLE_SUFFIXES
from seqwright.shared.errors import UserError
from seqwright.shared.pretrained.vectors import VECTOR_SUFFIXES, write_vectors
from seqwright.shared.recipes import Settings, adjust
from seqwright.shared.run_folder import locked


def export(
    run: str | Path | Run, to: str | Path | None = None, settings: Settings | None = None
) -> Path:
    """Write the next version of the SavedModel under `to`, or in the run, and return its path.

    `settings` become the decoding of its `serving_default`. If `to` ends in .txt, .vec or .bin,
    the model's word vectors are written there instead.
    """
    run = load(run)
    path = Path(to).expanduser() if to else run.folder.exports
    ending = "" if path.is_dir() else path.suffix.lower()
    if ending in {*OTHER_KINDS, *TABLE_SUFFIXES, ".gz"}:
        remedy = "Give a folder for a SavedModel, or a .txt, .vec or .bin file for word vectors."
        raise UserError(f"The format {path.suffix} cannot be written.", remedy, path)
    if ending in VECTOR_SUFFIXES:
        if path.exists():
            raise UserError("This already exists.", "Delete it, or choose another --to.", path)
        write_vectors(path, run.word_vectors())
        return path
    config = adjust(run.folder.config, settings or {}, ["decoding"])
    with nullcontext() if to else locked(run.path):
        learner = run.learner(config)
        return run.publish(learner, learner.serving(), config, path)
