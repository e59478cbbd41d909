"""A served model: its current version, and the watch for a new one."""

import gc
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from starlette.exceptions import HTTPException

from seqwright.api.load import load
from seqwright.server.batching import Batcher
from seqwright.server.metrics import Metrics
from seqwright.server.versions import Answering, Version
from seqwright.shared.console import say, warn
from seqwright.shared.contract import Answer, Refusal
from seqwright.shared.errors import UserError, quoted
from seqwright.shared.models.checkpoint import HUB

Stamp = tuple[tuple[str, int, int], ...]
"""The path, size and time of each file of a version, by which a change to it is seen."""


class VersionState(NamedTuple):
    """In TensorFlow Serving's terms."""

    state: Literal["LOADING", "AVAILABLE", "END"]
    error: str = ""


class ServedModel:
    version: Version

    def __init__(self, name: str, folder: Path, metrics: Metrics) -> None:
        self.name, self.folder, self._metrics = name, folder, metrics
        self.batcher = Batcher(metrics.batch_size.labels(name).observe)
        self.states: Mapping[int, VersionState] = {}
        """Replaced and never changed, as requests read it on another thread."""
        self._serving: Stamp | None = None
        self._broken: set[Stamp] = set()
        self.refresh()
        if self._serving is None:
            raise UserError("None of its exports loads.", "Run `seqwright export`.", folder)

    def refresh(self) -> None:
        """Serve the highest version that works. A broken one is tried again once it changes."""
        try:
            found = load(self.folder).export_versions
        except UserError:  # the folder is being replaced
            return
        for number, path in reversed(found.items()):
            stamp = _stamp(path)
            if stamp == self._serving or (stamp not in self._broken and self._try(number, stamp)):
                return

    def _try(self, number: int, stamp: Stamp) -> bool:
        current = None if self._serving is None else self.version.number
        self._record(number, VersionState("LOADING"), unless=current)
        try:
            run = load(self.folder)
            run.export_path = run.export_versions[number]
            version = Version(run, number)
            if current is not None and version.run.task is not self.version.run.task:
                raise UserError("It is of another task.")
        except Exception as error:  # damage shows as any of a dozen types
            reason = error.cause if isinstance(error, UserError) else f"{type(error).__name__}."
            warn(f"{self.name}: version {number} is not served. {reason}")
            self._broken.add(stamp)
            self._record(number, VersionState("END", reason), unless=current)
            return False
        self.version, self._serving = version, stamp
        self._record(number, VersionState("AVAILABLE"))
        self._metrics.version.labels(self.name).set(number)
        if current is not None:
            self._record(current, VersionState("END"), unless=number)
            say(f"{self.name}: now serving version {number}.")
            gc.collect()  # a SavedModel has cycles, and its weights are large
        return True

    def _record(self, number: int, state: VersionState, unless: int | None = None) -> None:
        if number != unless:
            self.states = {**self.states, number: state}

    async def answer(self, work: Answering, inputs: Sequence[Any]) -> list[Answer]:
        answers = list(map(_as_answer, inputs, await self.batcher.run(work, inputs)))
        refused = sum(isinstance(answer, Refusal) for answer in answers)
        self._metrics.inputs.labels(self.name, "answered").inc(len(answers) - refused)
        self._metrics.inputs.labels(self.name, "refused").inc(refused)
        return answers


class Models(dict[str, ServedModel]):
    """By name, in the order in which they were given."""

    @classmethod
    def load(cls, runs: Sequence[str], metrics: Metrics) -> "Models":
        folders: dict[str, Path] = {}
        for given in runs:
            if (name := _name(given)) in folders:
                remedy = "Rename one, or serve a link to it."
                raise UserError(f"Two models would both be called {name!r}.", remedy)
            opened = load(given)
            folders[name] = opened.path
            _ = opened.export_path  # which says so if there is no export
        return cls({name: ServedModel(name, folder, metrics) for name, folder in folders.items()})

    def __missing__(self, name: str) -> ServedModel:
        raise HTTPException(404, f"There is no model {quoted(name)}. Served: {', '.join(self)}.")


def _name(run: str) -> str:
    """A link keeps its own name, so that it can be pointed at the next run."""
    if run.startswith(HUB):
        return Path(run.partition("@")[0]).name
    return Path(os.path.abspath(run)).name  # noqa: PTH100


def _stamp(folder: Path) -> Stamp:
    files = [(str(file), file.stat()) for file in sorted(folder.rglob("*")) if file.is_file()]
    return tuple((name, status.st_size, status.st_mtime_ns) for name, status in files)


def _as_answer(given: object, result: Answer | Exception) -> Answer:
    if isinstance(result, UserError):  # a setting that this model cannot honour
        raise HTTPException(422, f"{result.cause} {result.remedy}")
    if isinstance(result, Exception):
        text = given if isinstance(given, str) else ""
        return Refusal(text, f"the model failed on it ({type(result).__name__})")
    return result
