"""Checkpoints: everything an exact resume needs, in one file of plain arrays each."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from seqwright.shared.atomic import replacing
from seqwright.shared.console import warn
from seqwright.shared.training.history import History

KEPT = 2


def save_checkpoint(folder: Path, history: History, snapshot: Sequence[np.ndarray]) -> None:
    path = folder / f"step-{history.step:09d}.npz"
    with replacing(path) as draft:
        np.savez(draft, *snapshot, history=np.frombuffer(history.model_dump_json().encode(), "u1"))
    for old in [other for other in _saved(folder) if other <= path][:-KEPT]:
        old.unlink()


def load_checkpoint(folder: Path) -> tuple[History, list[np.ndarray]] | None:
    """The latest checkpoint that is whole, if there is one."""
    for path in reversed(_saved(folder)):
        try:
            with np.load(path, allow_pickle=False) as arrays:
                history = History.model_validate_json(arrays["history"].tobytes())
                return history, [arrays[f"arr_{index}"] for index in range(len(arrays) - 1)]
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
            warn(f"{path} is damaged, so training goes on from an earlier point.")
    return None


def _saved(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.npz"))
