"""The training images' grids. They never change, so they are computed once and kept in the run."""

from pathlib import Path

import numpy as np
from rich.progress import track

from seqwright.shared.atomic import replacing
from seqwright.shared.console import console, say
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import Export
from seqwright.tasks.captions import images
from seqwright.tasks.captions.predictor import AT_ONCE, call_on_each
from seqwright.tasks.captions.records import Described


class Grids:
    """A file of float16 arrays [cells, features]. It is mapped anew for each read, so that
    it does not gather in memory."""

    def __init__(self, train: Split[Described]) -> None:
        self._train, self._path = train, train.path.with_name("grids.npy")

    def compute_once(self, export: Export) -> "Grids":
        if self._path.exists():
            return self
        say(f"Encoding {len(self._train):,} images.")
        quiet = not console.is_terminal
        shown = track(self._train, "Encoding", console=console, transient=True, disable=quiet)
        with replacing(self._path) as draft, draft.open("wb") as file:
            for chunk in chunks(shown, AT_ONCE):
                for grid in grids_of(export, chunk).astype("<f2"):
                    if not file.tell():
                        shape = (len(self._train), *grid.shape)
                        header = {"descr": "<f2", "fortran_order": False, "shape": shape}
                        np.lib.format.write_array_header_1_0(file, header)
                    file.write(grid.tobytes())
        return self

    def read(self, indices: np.ndarray) -> np.ndarray:
        try:
            return np.load(self._path, "r", allow_pickle=False)[indices].astype(np.float32)
        except (ValueError, EOFError, IndexError) as error:
            remedy = "Delete it, and it is computed again from the training images."
            raise UserError("This part of the run is damaged.", remedy, self._path) from error


def grids_of(export: Export, examples: list[Described]) -> np.ndarray:
    rows = call_on_each(export, "see", list(map(_content, examples)))
    for example, row in zip(examples, rows, strict=True):
        if row is None:
            raise _unusable(example, "TensorFlow cannot decode it")
    return np.stack([row["grid"] for row in rows if row])


def _content(example: Described) -> bytes:
    try:
        return images.content_of(example)
    except images.UnusableImage as reason:
        raise _unusable(example, str(reason)) from reason


def _unusable(example: Described, reason: str) -> UserError:
    remedy = "Put it back, or save it again as JPEG or PNG."
    return UserError(f"The image cannot be used: {reason}.", remedy, Path(example.path))
