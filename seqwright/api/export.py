"""Exporting a run's best model."""

from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from seqwright.api.export_onnx import export_onnx
from seqwright.api.load import load
from seqwright.api.run import Run
from seqwright.shared.config.recipes import Settings, adjust
from seqwright.shared.data.formats import OTHER_KINDS, TABLE_SUFFIXES
from seqwright.shared.errors import UserError
from seqwright.shared.runs.writing import locked
from seqwright.shared.text.word_vectors import VECTOR_SUFFIXES, write_vectors

FORMATS = ("savedmodel", "onnx")


def export(
    run: str | Path | Run,
    to: str | Path | None = None,
    settings: Settings | None = None,
    *,
    format: Literal["savedmodel", "onnx"] = "savedmodel",
    int8: bool = False,
    max_loss: float = 1.0,
) -> Path:
    """Write the next version of a run's SavedModel, or an ONNX folder, once it passes its checks.

    Args:
        run: A run, its folder, or `hf://ORG/MODEL`.
        to: A TensorFlow Serving base path; by default, the run's `export/`. If it ends in .txt,
            .vec or .bin, the model's word vectors are written there instead. For ONNX, a new
            folder; by default, `onnx/` or `onnx-int8/` in the run.
        settings: The decoding of the export's `serving_default`.
        format: "onnx" needs no TensorFlow to run. It is for `ner` and `sentiment`.
        int8: Whether to quantise the ONNX model.
        max_loss: The points of the headline score that `int8` may cost on the held-out data.

    Returns:
        The path of the new version, the folder or the file.

    Raises:
        UserError: If the run cannot be written in that format, or a check fails.
    """
    if format not in FORMATS:
        raise UserError(f"There is no format {format!r}.", f"Choose {' or '.join(FORMATS)}.")
    if int8 and format != "onnx":
        raise UserError("A SavedModel is always float32.", "For --int8, add --format onnx.")
    if not max_loss >= 0:
        raise UserError(f"--max-loss cannot be {max_loss}.", "Give a number of points, from 0.")
    run = load(run)
    config = adjust(run.config, settings or {}, ["decoding"])
    if format == "onnx":
        path = Path(to).expanduser() if to else run.path / ("onnx-int8" if int8 else "onnx")
        return export_onnx(run, config, path, int8, max_loss)
    path = Path(to).expanduser() if to else run.exports
    ending = "" if path.is_dir() else path.suffix.lower()
    if ending in {*OTHER_KINDS, *TABLE_SUFFIXES, ".gz"}:
        remedy = (
            "Give a folder for a SavedModel, one with --format onnx, or a .txt, .vec or .bin file "
            "for word vectors."
        )
        raise UserError(f"The format {path.suffix} cannot be written.", remedy, path)
    if ending in VECTOR_SUFFIXES:
        if path.exists():
            raise UserError("This already exists.", "Delete it, or choose another --to.", path)
        write_vectors(path, run.word_vectors())
        return path
    with nullcontext() if to else locked(run.path):
        learner = run.learner(config)
        return run.publish(learner, learner.serving(), config, path)
