"""`run.json`, which makes a folder a run and says what it was made from."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from seqwright.shared.contract import AnySpec
from seqwright.shared.data.examples import Split
from seqwright.shared.errors import UserError
from seqwright.shared.runs.parts import read_part

FORMAT = 2
_LIBRARIES = ("seqwright", "tensorflow", "tensorflow-text", "keras", "keras-hub", "numpy")


class SplitRecord(BaseModel):
    examples: int
    sha256: str


class Manifest(BaseModel):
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
        cls,
        spec: AnySpec,
        splits: Mapping[str, Split[Any]],
        source: str,
        start: str | None,
        findings: Sequence[str] = (),
    ) -> "Manifest":
        return cls(
            task=spec.task.name,
            seed=spec.config.training.seed,
            config=spec.config.model_dump(mode="json"),
            source=source,
            start=start,
            data={
                name: SplitRecord(examples=len(split), sha256=split.checksum())
                for name, split in splits.items()
            },
            findings=list(findings),
            libraries={name: version(name) for name in _LIBRARIES},
        )

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / "run.json"
        if not path.is_file():
            cause = "This is not a run: it has no run.json." if folder.exists() else "No such run."
            raise UserError(cause, "Give the folder that `seqwright train` wrote.", folder)
        found = read_part(path, dict[str, Any]).get("format", FORMAT)
        if found not in range(1, FORMAT + 1):
            cause = f"The run has format {found!r}, and this version reads up to format {FORMAT}."
            raise UserError(cause, "Upgrade Seqwright.", path)
        return read_part(path, cls)

    def differences(self, other: "Manifest") -> list[str]:
        """What would make a run by `other` a different run."""
        if self.task != other.task:
            return [f"the task was {self.task}"]
        if self.start != other.start:
            return [f"it started from {self.start or 'scratch'}"]
        if self.format != other.format:  # the recipes and the readers have changed since
            return []
        settings = [
            f"{name} was {value!r} and is now {other.config[section].get(name)!r}"
            for section, values in self.config.items()
            for name, value in values.items()
            if value != other.config[section].get(name)
        ]
        changed = [name for name in self.data if self.data[name] != other.data[name]]
        return settings + [f"the {name} data has changed" for name in changed]
