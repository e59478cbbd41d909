"""Calling an export's signatures from Python. All predictions and scores come through here."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seqwright.shared.backend import start_tensorflow
from seqwright.shared.data.batching import pad_rows
from seqwright.shared.errors import UserError
from seqwright.shared.export.paths import loadable

Outputs = Mapping[str, Any]
"""One input's slice of each output. Strings are bytes."""

BATCH_ROWS = 256
BATCH_CHARACTERS = 24_000
FREE_PADDING = 400
"""Array padding, in characters, that is cheaper than another call. Texts have no such limit."""
NUMBERS_PER_CHARACTER = 50
"""Array elements that count as one character when sizing a batch."""
DECODING_FILE = Path("assets.extra") / "decoding.json"
"""The settings that `serving_default` was exported with."""


class Export:
    """The signatures of a SavedModel or, during training, the functions that will become them."""

    def __init__(self, signatures: Mapping[str, Callable[..., Any]], owner: object = None) -> None:
        self._signatures = signatures
        self._owner = owner  # a loaded model's variables live only as long as it does

    @classmethod
    def load(cls, path: Path) -> "Export":
        start_tensorflow()
        import tensorflow as tf

        from seqwright.shared.export.auditing import unsafe_ops

        try:
            if not (unsafe := unsafe_ops(path)):
                with loadable(path) as plain:
                    model = tf.saved_model.load(str(plain))
        except Exception as error:  # damage shows as any of a dozen types
            cause = f"The export cannot be loaded ({type(error).__name__})."
            raise UserError(cause, "Write a new one with `seqwright export`.", path) from error
        if unsafe:
            cause = f"The export has ops that reach outside it ({', '.join(unsafe)})."
            remedy = "It was not loaded. `seqwright export` writes a new one from the weights."
            raise UserError(cause, remedy, path)
        return cls(model.signatures, model)

    def __contains__(self, signature: str) -> bool:
        return signature in self._signatures

    def call(self, signature: str, **inputs: Any) -> dict[str, np.ndarray]:
        import tensorflow as tf

        outputs = self._signatures[signature](**{k: tf.constant(v) for k, v in inputs.items()})
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    def rows(self, signature: str, **inputs: Any) -> list[Outputs]:
        """Call a signature in batches of similar length, and return a row per input, in order.

        A list input has an item per row, and the first list decides the batching. Arrays and tuples
        of strings in it are padded. Any other input is a setting for all rows.
        """
        columns = {name: items for name, items in inputs.items() if isinstance(items, list)}
        leading = next(iter(columns.values()))
        sizes = list(map(_size, leading))
        results: dict[int, Outputs] = {}
        are_arrays = any(isinstance(item, np.ndarray) for item in leading[:1])
        for batch in _batches(sizes, FREE_PADDING if are_arrays else math.inf):
            picked = {name: _pad([items[i] for i in batch]) for name, items in columns.items()}
            outputs = self.call(signature, **inputs | picked)
            for row, index in enumerate(batch):
                results[index] = {name: values[row] for name, values in outputs.items()}
        return [results[index] for index in range(len(sizes))]


def versions(base: Path) -> list[int]:
    """The version numbers under a TensorFlow Serving base path, in order."""
    names = [entry.name for entry in base.iterdir()] if base.is_dir() else []
    return sorted(int(name) for name in names if name.isascii() and name.isdigit())


def _batches(sizes: Sequence[int], free_padding: float) -> Iterator[list[int]]:
    batch, unpadded = list[int](), 0
    for index in sorted(range(len(sizes)), key=sizes.__getitem__):
        padded = len(batch) * sizes[index]
        is_wasteful = padded - unpadded > max(free_padding, unpadded / 8)
        if len(batch) == BATCH_ROWS or padded > BATCH_CHARACTERS or is_wasteful:
            yield batch
            batch, unpadded = [], 0
        batch.append(index)
        unpadded += sizes[index]
    if batch:
        yield batch


def _size(item: Any) -> int:
    if isinstance(item, np.ndarray):
        return item.size // NUMBERS_PER_CHARACTER
    return len(" ".join(item) if isinstance(item, tuple) else item)


def padded_rows(items: Sequence[np.ndarray]) -> np.ndarray:
    width = max(map(len, items))
    return np.stack([pad_rows(item, width) for item in items])


def _pad(items: list[Any]) -> Any:
    if isinstance(items[0], np.ndarray):
        return padded_rows(items)
    if not isinstance(items[0], tuple):
        return items
    width = max(1, *map(len, items))
    return [[*item, *[""] * (width - len(item))] for item in items]
