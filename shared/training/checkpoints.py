"""The files of a training: the best weights, the history, and snapshots to resume from exactly."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from seqwright.shared.atomic import atomic_write, write_file
from seqwright.shared.console import warn
from seqwright.shared.errors import UserError
from seqwright.shared.runs import migration
from seqwright.shared.runs.parts import read_part
from seqwright.shared.training.history import History

if TYPE_CHECKING:
    import keras

SNAPSHOTS_KEPT = 2


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.best_weights, self.history_file = path / "best.weights.h5", path / "history.json"

    @property
    def history(self) -> History:
        return read_part(self.history_file, History)

    def record(self, history: History) -> None:
        write_file(self.history_file, history.model_dump_json())

    def save_best(self, model: "keras.Model") -> None:
        with atomic_write(self.best_weights) as draft:
            # HDF5 crashes the process on a full disk, so first see that there is room.
            draft.write_bytes(bytes(4 * model.count_params() + 2**20))
            model.save_weights(draft)

    def load_best(self, model: "keras.Model") -> None:
        try:
            if not migration.load_weights(model, self.best_weights):
                model.load_weights(self.best_weights)
        except (OSError, ValueError, KeyError) as error:
            cause, remedy = "The weights are missing or damaged.", "Restore them, or train again."
            raise UserError(cause, remedy, self.best_weights) from error

    def save(self, history: History, snapshot: Sequence[np.ndarray]) -> None:
        path = self.path / f"step-{history.step:09d}.npz"
        with atomic_write(path) as draft:
            encoded = np.frombuffer(history.model_dump_json().encode(), "u1")
            np.savez(draft, *snapshot, history=encoded)
        for old in [other for other in self._snapshots() if other <= path][:-SNAPSHOTS_KEPT]:
            old.unlink()

    def latest(self) -> tuple[History, list[np.ndarray]] | None:
        """The latest snapshot that is whole, if there is one."""
        for path in reversed(self._snapshots()):
            try:
                with np.load(path, allow_pickle=False) as arrays:
                    history = History.model_validate_json(arrays["history"].tobytes())
                    return history, [arrays[f"arr_{index}"] for index in range(len(arrays) - 1)]
            except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
                warn(f"{path} is damaged, so training goes on from an earlier point.")
        return None

    def _snapshots(self) -> list[Path]:
        return sorted(self.path.glob("step-*.npz"))
