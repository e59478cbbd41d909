"""Creating a run folder, and keeping two commands from writing to one."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from seqwright.shared.atomic import atomic_write, staging_dir, write_file
from seqwright.shared.contract import AnySpec, Learner
from seqwright.shared.data.examples import Split
from seqwright.shared.errors import UserError
from seqwright.shared.runs.folder import BACKBONE_FILE, VOCABULARY_FILE, RunFolder
from seqwright.shared.runs.manifest import Manifest

_LOCK = ".lock"


def is_vacant(folder: Path) -> bool:
    if not folder.exists():
        return True
    leftovers = (_LOCK, ".draft-")
    return folder.is_dir() and all(entry.name.startswith(leftovers) for entry in folder.iterdir())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands from writing to a run. The system frees the lock if the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout as error:
        remedy = "Wait for it to end, or choose another --out."
        raise UserError("Another command is writing to this run.", remedy, folder) from error
    with lock:
        yield


def clear_drafts(folder: Path) -> None:
    """Delete what a killed command was writing. Call this only while holding the lock."""
    for part in ("", "data", "checkpoints", "export"):
        for draft in (folder / part).glob(".draft-*"):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def write_data(
    folder: Path, manifest: Manifest, spec: AnySpec, splits: Mapping[str, Split[Any]]
) -> None:
    """Write all but the weights. The manifest comes first, as it makes the folder a run."""
    write_file(folder / "run.json", manifest.model_dump_json(indent=2) + "\n")
    if not (folder / VOCABULARY_FILE).exists():  # a resumed run keeps the one that its weights fit
        if spec.backbone:
            write_file(folder / BACKBONE_FILE, spec.backbone.model_dump_json())
        adapter = TypeAdapter(spec.task.builder.vocabulary_type)
        write_file(folder / VOCABULARY_FILE, adapter.dump_json(spec.vocabulary))
    for name, split in splits.items():
        with atomic_write(folder / "data" / f"{name}.jsonl") as draft:
            shutil.copyfile(split.path, draft)


def create_run(
    path: Path,
    manifest: Manifest,
    spec: AnySpec,
    splits: Mapping[str, Split[Any]],
    learner: Learner[Any],
) -> None:
    """Write a finished run around weights that need no training. It appears whole or not at all."""
    with staging_dir(path.absolute().parent) as scratch:
        write_data(draft := scratch / "run", manifest, spec, splits)
        RunFolder(draft, lambda _: spec.task).adopt(learner)
        draft.rename(path)
