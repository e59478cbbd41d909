"""The run folder: where each thing lies, and how it is created and opened.

Nothing in the folder refers to its own location, so it can be moved or copied.
"""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from seqwright.shared.atomic import replacing, write_file
from seqwright.shared.config import Config
from seqwright.shared.contract import AnyTask
from seqwright.shared.data.examples import Split
from seqwright.shared.data.loading import Data
from seqwright.shared.errors import UserError
from seqwright.shared.export.calling import versions
from seqwright.shared.training.history import History

FORMAT = 1
_LIBRARIES = ("seqwright", "tensorflow", "tensorflow-text", "keras", "keras-hub", "numpy")
_LOCK = ".lock"

T = TypeVar("T")


class SplitRecord(BaseModel):
    examples: int
    sha256: str


class Manifest(BaseModel):
    """`run.json`."""

    format: int = FORMAT
    task: str
    seed: int
    config: dict[str, Any]
    source: str
    start: str | None = None
    """The model that it began from; for one from the hub, with its revision."""
    data: dict[str, SplitRecord]
    findings: list[str]
    libraries: dict[str, str]

    @classmethod
    def of(
        cls, task: AnyTask, config: Config, source: str, data: Data, start: str | None
    ) -> "Manifest":
        return cls(
            task=task.name,
            seed=config.training.seed,
            config=config.model_dump(mode="json"),
            source=source,
            start=start,
            data={
                name: SplitRecord(examples=len(split), sha256=split.checksum())
                for name, split in data.splits.items()
            },
            findings=data.findings.notes + data.findings.warnings,
            libraries={name: version(name) for name in _LIBRARIES},
        )

    def differences(self, other: "Manifest") -> list[str]:
        """What would make a run by `other` a different run."""
        if self.task != other.task:
            return [f"the task was {self.task}"]
        if self.start != other.start:
            return [f"it started from {self.start or 'scratch'}"]
        settings = [
            f"{name} was {value!r} and is now {other.config[section].get(name)!r}"
            for section, values in self.config.items()
            for name, value in values.items()
            if value != other.config[section].get(name)
        ]
        changed = [name for name in self.data if self.data[name] != other.data[name]]
        return settings + [f"the {name} data has changed" for name in changed]


class RunFolder:
    def __init__(self, path: Path, tasks: Mapping[str, AnyTask]) -> None:
        self.path = path
        self.checkpoints, self.exports = path / "checkpoints", path / "export"
        self.report, self.logs = path / "report", path / "logs"
        self.best_weights = self.checkpoints / "best.weights.h5"
        self._history_file = self.checkpoints / "history.json"

        self.manifest = read_manifest(path)
        if self.manifest.task not in tasks:
            cause = f"The run is of the task {self.manifest.task!r}, which this version lacks."
            raise UserError(cause, "Upgrade Seqwright.", path)
        self.task = tasks[self.manifest.task]
        self.config: Config = read_part(
            path / "run.json", self.task.config_type, json.dumps(self.manifest.config)
        )

    @cached_property
    def vocabulary(self) -> Any:
        return read_part(self.path / "data" / "vocabulary.json", self.task.vocabulary_type)

    @property
    def history(self) -> History:
        return read_part(self._history_file, History)

    @property
    def is_finished(self) -> bool:
        return (
            self._history_file.exists() and self.history.published and bool(versions(self.exports))
        )

    def record(self, history: History) -> None:
        write_file(self._history_file, history.model_dump_json())

    def keep(self, model: Any) -> None:
        """Store a Keras model's weights as the best."""
        with replacing(self.best_weights) as draft:
            # HDF5 crashes the process on a full disk, so first see that there is room.
            draft.write_bytes(bytes(4 * model.count_params() + 2**20))
            model.save_weights(draft)

    def split(self, name: str) -> Split[Any]:
        path = self.path / "data" / f"{name}.jsonl"
        if not path.is_file():
            raise _broken(path, "is missing")
        return Split(path, self.task.example_type)


def read_manifest(folder: Path) -> Manifest:
    path = folder / "run.json"
    if not path.is_file():
        cause = "This is not a run: it has no run.json." if folder.exists() else "No such run."
        raise UserError(cause, "Give the folder that `seqwright train` wrote.", folder)
    found = read_part(path, dict[str, Any]).get("format", FORMAT)
    if found != FORMAT:
        cause = f"The run has format {found!r}, and this version reads format {FORMAT}."
        raise UserError(cause, "Upgrade Seqwright.", path)
    return read_part(path, Manifest)


def read_part(path: Path, kind: type[T], content: str | None = None) -> T:
    """One of a run's JSON files, or `content` that came from it."""
    try:
        return TypeAdapter(kind).validate_json(content or path.read_bytes())
    except FileNotFoundError as error:
        raise _broken(path, "is missing") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise _broken(path, f"is damaged ({place}{': ' * bool(place)}{first['msg']})") from error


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


def lay_out(folder: Path, task: AnyTask, manifest: Manifest, data: Data) -> None:
    """Write the manifest and the data. The manifest comes first, as it makes the folder a run."""
    write_file(folder / "run.json", manifest.model_dump_json(indent=2) + "\n")
    vocabulary = folder / "data" / "vocabulary.json"
    if not vocabulary.exists():  # a resumed run keeps the one that its weights were made for
        write_file(vocabulary, TypeAdapter(task.vocabulary_type).dump_json(data.vocabulary))
    for name, split in data.splits.items():
        with replacing(folder / "data" / f"{name}.jsonl") as draft:
            shutil.copyfile(split.path, draft)


def _broken(path: Path, problem: str) -> UserError:
    remedy = "Restore it from a copy or, if training was cut short, train on with --resume."
    return UserError(f"This part of the run {problem}.", remedy, path)
