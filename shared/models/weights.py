"""Loading a checkpoint's tensors into Keras layers, with each tensor accounted for."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
import numpy as np
from safetensors import safe_open

from seqwright.shared.errors import UserError
from seqwright.shared.models.checkpoint import Checkpoint


class Stored(NamedTuple):
    """A tensor's name inside its PyTorch module, and the permutation to Keras's order of axes."""

    name: str
    axes: tuple[int, ...]


Layout: TypeAlias = Mapping[str, Stored]
"""How a kind of PyTorch module stores each Keras variable. It must be stated, since the shape of
a square kernel does not show whether it is transposed."""

_BIAS = Stored("bias", (0,))
LINEAR: Layout = {"kernel": Stored("weight", (1, 0)), "bias": _BIAS}  # [out, in]
CONV1D: Layout = {"kernel": Stored("weight", (2, 1, 0)), "bias": _BIAS}  # [out, in, width]
NORM: Layout = {"gamma": Stored("weight", (0,)), "beta": _BIAS}
EMBEDDING: Layout = {"embeddings": Stored("weight", (0, 1))}  # [tokens, units]

WeightMap: TypeAlias = Iterable[tuple[Any, str, Layout]]
"""Keras layers, each with the name and the layout of its PyTorch module."""

_SPELLINGS = {  # of older and newer versions of PyTorch and transformers
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    "parametrizations.weight.original0": "weight_g",
    "parametrizations.weight.original1": "weight_v",
}


class Weights:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self._keys = {_usual_spelling(key): key for key in checkpoint.tensors}
        self._unused = set(self._keys)

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def strip_prefix(self, prefix: str) -> None:
        """A model that was saved with a head has a prefix, such as `bert.`, on its body."""
        self._keys = {name.removeprefix(prefix): key for name, key in self._keys.items()}
        self._unused = {name.removeprefix(prefix) for name in self._unused}

    def take(self, name: str) -> np.ndarray:
        if name not in self._keys:
            raise self._mismatch(f"The weight {name} is missing.")
        self._unused.discard(name)
        key = self._keys[name]
        with safe_open(self.checkpoint.tensors[key], "numpy") as file:
            return file.get_tensor(key).astype(np.float32, copy=False)

    def assign(self, variable: Any, values: np.ndarray, name: str) -> None:
        if values.shape != tuple(variable.shape):
            raise self._mismatch(f"The weight {name} has not the size that config.json implies.")
        variable.assign(values)

    def load(self, weight_map: WeightMap) -> None:
        for layer, module, layout in weight_map:
            for variable in layer.weights:
                stored = layout[variable.name]
                values = self.take(name := f"{module}.{stored.name}")
                if values.ndim == len(stored.axes):
                    values = values.transpose(stored.axes)
                self.assign(variable, values, name)

    def load_outputs(self, dense: Any, module: str, outputs: int, chosen: list[int]) -> None:
        """Fill a dense layer with the `chosen` of a linear module's `outputs`."""
        kernel, bias = self.take(f"{module}.weight"), self.take(f"{module}.bias")
        if len(bias) != outputs:
            raise self._mismatch(f"Its head has {len(bias)} outputs, and names for {outputs}.")
        self.assign(dense.kernel, kernel[chosen].T, f"{module}.weight")
        self.assign(dense.bias, bias[chosen], f"{module}.bias")

    def ignore(self, pattern: str) -> None:
        """Allow the tensors whose names start with a match to go unused."""
        self._unused = {name for name in self._unused if not re.match(pattern, name)}

    def require_all_used(self) -> None:
        if unused := sorted(self._unused):
            cause = f"{len(unused)} of its weights have no place, such as {unused[0]}."
            raise self._mismatch(cause)

    def _mismatch(self, cause: str) -> UserError:
        remedy = f"Only the standard form of {self.checkpoint.model_type} is supported."
        return self.checkpoint.refusal(cause, remedy)


def _usual_spelling(key: str) -> str:
    for other, usual in _SPELLINGS.items():
        key = key.replace(other, usual)
    return key
