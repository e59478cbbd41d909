"""The training images' feature maps (grids), cached in the run as the encoder is frozen."""

from pathlib import Path

import numpy as np
from rich.progress import track

from seqwright.shared.atomic import atomic_write
from seqwright.shared.console import console, say
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import Export
from seqwright.tasks.captions import images
from seqwright.tasks.captions.predictor import BATCH_SIZE, call_on_each
from seqwright.tasks.captions.records import ImageExample


class FeatureCache:
    """A file of float16 grids [cells, features], remapped on each read to keep memory use low."""

    def __init__(self, train: Split[ImageExample]) -> None:
        self._train, self._path = train, train.path.with_name("grids.npy")

    def compute_once(self, export: Export) -> "FeatureCache":
        if self._path.exists():
            return self
        say(f"Encoding {len(self._train):,} images.")
        quiet = not console.is_terminal
        progress = track(self._train, "Encoding", console=console, transient=True, disable=quiet)
        with atomic_write(self._path) as draft, draft.open("wb") as file:
            for chunk in chunks(progress, BATCH_SIZE):
                for grid in extract_grids(export, chunk).astype("<f2"):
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


def extract_grids(export: Export, examples: list[ImageExample]) -> np.ndarray:
    rows = call_on_each(export, "see", list(map(_content, examples)))
    for example, row in zip(examples, rows, strict=True):
        if row is None:
            raise _unusable(example, "TensorFlow cannot decode it")
    return np.stack([row["grid"] for row in rows if row])


def _content(example: ImageExample) -> bytes:
    try:
        return images.content_of(example)
    except images.UnusableImage as reason:
        raise _unusable(example, str(reason)) from reason


def _unusable(example: ImageExample, reason: str) -> UserError:
    remedy = "Put it back, or save it again as JPEG or PNG."
    return UserError(f"The image cannot be used: {reason}.", remedy, Path(example.path))
