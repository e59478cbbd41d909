"""Moving a checkpoint's tensors into Keras variables, with each one accounted for."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open

from seqwright.shared.errors import UserError
from seqwright.shared.pretrained.checkpoint import Checkpoint

_BODY = re.compile(r"^(bert|distilbert|roberta|wav2vec2)\.")
_SPELLINGS = {  # of older and newer versions of PyTorch and transformers
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    "parametrizations.weight.original0": "weight_g",
    "parametrizations.weight.original1": "weight_v",
}
_TORCH_NAMES = {"kernel": "weight", "gamma": "weight", "embeddings": "weight", "beta": "bias"}


class Weights:
    """The tensors by name, without the prefix that a model with a head gives to its body."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._stored: dict[str, tuple[Any, str]] = {}
        for path in checkpoint.weight_files:
            try:
                file = safe_open(path, "numpy")
            except (SafetensorError, OSError) as error:
                cause = f"Its {path.name} is missing or damaged."
                raise checkpoint.refusal(cause, "Delete it, and fetch it again.") from error
            self._stored |= {_plain(key): (file, key) for key in file.keys()}  # noqa: SIM118
        self._unused = set(self._stored)

    def __contains__(self, name: str) -> bool:
        return name in self._stored

    def take(self, name: str) -> np.ndarray:
        if name not in self._stored:
            raise self._misfit(f"The weight {name} is missing.")
        self._unused.discard(name)
        file, key = self._stored[name]
        return file.get_tensor(key).astype(np.float32, copy=False)

    def take_head(self, module: str, outputs: int) -> tuple[np.ndarray, np.ndarray]:
        """A dense layer's kernel [outputs, units] and bias, for the caller to rearrange."""
        kernel, bias = self.take(f"{module}.weight"), self.take(f"{module}.bias")
        if len(bias) != outputs:
            raise self._misfit(f"Its head has {len(bias)} outputs, and names for {outputs}.")
        return kernel, bias

    def assign(self, variable: Any, values: np.ndarray, name: str) -> None:
        """Keras gives attention heads an axis of their own, so the shapes may differ by that."""
        if values.size != np.prod(variable.shape) or values.shape[0] % variable.shape[0]:
            raise self._misfit(f"The weight {name} has not the size that config.json implies.")
        variable.assign(values.reshape(variable.shape))

    def fill(self, variables: Iterable[Any], module: str) -> None:
        """The variables of a dense layer, a convolution, a norm or a table, from PyTorch's."""
        for variable in variables:
            name = f"{module}.{_TORCH_NAMES.get(variable.name, variable.name)}"
            values = self.take(name)
            self.assign(variable, values.T if variable.name == "kernel" else values, name)

    def fill_parts(self, layer: Any, modules: Mapping[str, str], prefix: str) -> None:
        """Every variable of a layer. `modules` maps its sublayers' names to PyTorch's."""
        for variable in layer.weights:
            self.fill([variable], prefix + modules[variable.path.split("/")[-2]])

    def leave(self, pattern: str) -> None:
        """Pass over, on purpose, the tensors whose names start so."""
        self._unused = {name for name in self._unused if not re.match(pattern, name)}

    def require_all_used(self) -> None:
        if unused := sorted(self._unused):
            raise self._misfit(f"{len(unused)} of its weights have no place, such as {unused[0]}.")

    def _misfit(self, cause: str) -> UserError:
        remedy = f"Only the standard form of {self._checkpoint.kind} is supported."
        return self._checkpoint.refusal(cause, remedy)


def _plain(key: str) -> str:
    for other, usual in _SPELLINGS.items():
        key = key.replace(other, usual)
    return _BODY.sub("", key)
