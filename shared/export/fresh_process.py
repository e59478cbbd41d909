"""A script that runs a SavedModel the way a deployment would: without Seqwright.

Usage: python -P fresh_process.py MODEL INPUTS.json OUTPUTS.json

INPUTS.json maps the name of each argument to its type and its serialised tensor in hex.
"""

import json
import sys
from pathlib import Path
from typing import Any


def as_lists(outputs: dict[str, Any]) -> dict[str, list[Any]]:
    """Arrays in a form that JSON can hold: each its shape, then its values."""
    return {
        name: [list(array.shape), [x.hex() if isinstance(x, bytes) else x for x in flat]]
        for name, array in outputs.items()
        for flat in [array.ravel().tolist()]
    }


def main(model: str, inputs: str, outputs: str) -> None:
    import tensorflow as tf
    import tensorflow_text  # noqa: F401

    loaded = tf.saved_model.load(model)
    batch = {
        name: tf.io.parse_tensor(bytes.fromhex(serialised), dtype)
        for name, (dtype, serialised) in json.loads(Path(inputs).read_bytes()).items()
    }
    results = loaded.signatures["serving_default"](**batch)
    arrays = {name: tensor.numpy() for name, tensor in results.items()}
    Path(outputs).write_text(json.dumps(as_lists(arrays)))


if __name__ == "__main__":
    main(*sys.argv[1:])
