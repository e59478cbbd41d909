"""The workers of a run, as the variable TF_CONFIG lists them."""

import os
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, NonNegativeInt, ValidationError

from seqwright.shared.errors import UserError

_Role = Literal["chief", "worker"]
_FORM = '{"cluster": {"worker": ["HOST:PORT", ...]}, "task": {"type": "worker", "index": 0}}'


class _TaskSpec(BaseModel):
    type: _Role = "worker"
    index: NonNegativeInt = 0


class _TfConfig(BaseModel):
    cluster: dict[_Role, list[str]] = {}
    task: _TaskSpec | None = None


@dataclass(frozen=True)
class Cluster:
    workers: int = 1
    index: int = 0
    """This process's rank; the chief is 0."""

    @property
    def is_chief(self) -> bool:
        """Only the chief writes to the run folder."""
        return self.index == 0

    @classmethod
    def of_environment(cls) -> "Cluster":
        try:
            config = _TfConfig.model_validate_json(os.environ.get("TF_CONFIG") or "{}")
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"TF_CONFIG is wrong: {' '.join([*map(str, first['loc'][:2]), first['msg']])}."
            raise UserError(cause, f"Write {_FORM}.") from error
        workers = sum(map(len, config.cluster.values()))
        if workers <= 1:
            return cls()
        if not config.task or config.task.index >= len(config.cluster.get(config.task.type, [])):
            raise UserError("TF_CONFIG's task is none of those in its cluster.", f"Write {_FORM}.")
        chiefs = len(config.cluster.get("chief", [])) if config.task.type == "worker" else 0
        return cls(workers, chiefs + config.task.index)
