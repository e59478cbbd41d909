"""The workers of a run, as the variable TF_CONFIG lists them."""

import os
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, NonNegativeInt, ValidationError

from seqwright.shared.errors import UserError

_Role = Literal["chief", "worker"]
_FORM = '{"cluster": {"worker": ["HOST:PORT", ...]}, "task": {"type": "worker", "index": 0}}'


class _Place(BaseModel):
    type: _Role = "worker"
    index: NonNegativeInt = 0


class _TfConfig(BaseModel):
    cluster: dict[_Role, list[str]] = {}
    task: _Place | None = None


@dataclass(frozen=True)
class Cluster:
    workers: int = 1
    index: int = 0
    """This process's place among them."""

    @property
    def is_chief(self) -> bool:
        """Only the chief writes to the run folder."""
        return self.index == 0

    @classmethod
    def of_environment(cls) -> "Cluster":
        try:
            stated = _TfConfig.model_validate_json(os.environ.get("TF_CONFIG") or "{}")
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"TF_CONFIG is wrong: {' '.join([*map(str, first['loc'][:2]), first['msg']])}."
            raise UserError(cause, f"Write {_FORM}.") from error
        workers = sum(map(len, stated.cluster.values()))
        if workers <= 1:
            return cls()
        if not stated.task or stated.task.index >= len(stated.cluster.get(stated.task.type, [])):
            raise UserError("TF_CONFIG's task is none of those in its cluster.", f"Write {_FORM}.")
        chiefs = len(stated.cluster.get("chief", [])) if stated.task.type == "worker" else 0
        return cls(workers, chiefs + stated.task.index)
