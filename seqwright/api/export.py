"""Exporting a run's best model."""

from contextlib import nullcontext
from pathlib import Path

from seqwright.api.load import load
from seqwright.api.run import Run
from seqwright.shared.config.recipes import Settings, adjust
from seqwright.shared.data.formats import OTHER_KINDS, TABLE_SUFFIXES
from seqwright.shared.errors import UserError
from seqwright.shared.runs.writing import locked
from seqwright.shared.text.word_vectors import VECTOR_SUFFIXES, write_vectors


def export(
    run: str | Path | Run, to: str | Path | None = None, settings: Settings | None = None
) -> Path:
    """Write the next version of a run's SavedModel, once it has passed its checks.

    Args:
        run: A run, its folder, or `hf://ORG/MODEL`.
        to: A TensorFlow Serving base path; by default, the run's `export/`. If it ends in .txt,
            .vec or .bin, the model's word vectors are written there instead.
        settings: The decoding of the export's `serving_default`.

    Returns:
        The path of the new version, or of the file.

    Raises:
        UserError: If `to` names a format that cannot be written, or a check fails.
    """
    run = load(run)
    path = Path(to).expanduser() if to else run.exports
    ending = "" if path.is_dir() else path.suffix.lower()
    if ending in {*OTHER_KINDS, *TABLE_SUFFIXES, ".gz"}:
        remedy = "Give a folder for a SavedModel, or a .txt, .vec or .bin file for word vectors."
        raise UserError(f"The format {path.suffix} cannot be written.", remedy, path)
    if ending in VECTOR_SUFFIXES:
        if path.exists():
            raise UserError("This already exists.", "Delete it, or choose another --to.", path)
        write_vectors(path, run.word_vectors())
        return path
    config = adjust(run.config, settings or {}, ["decoding"])
    with nullcontext() if to else locked(run.path):
        learner = run.learner(config)
        return run.publish(learner, learner.serving(), config, path)
