"""A script that runs a SavedModel the way a deployment would: without Seqwright.

Usage: python -P fresh_process.py MODEL OUTPUTS.json < INPUTS.json

INPUTS.json maps the name of each argument to its type and its serialised tensor in hex. The model
need not exist until that has arrived, so it can be written while TensorFlow is being imported.
"""

import json
import sys
from pathlib import Path
from typing import Any


def as_lists(outputs: dict[str, Any]) -> dict[str, list[Any]]:
    """Each array as JSON-serialisable [shape, flat values], with bytes in hex."""
    return {
        name: [list(array.shape), [x.hex() if isinstance(x, bytes) else x for x in flat]]
        for name, array in outputs.items()
        for flat in [array.ravel().tolist()]
    }


def main(model: str, outputs: str) -> None:
    import tensorflow as tf
    import tensorflow_text  # noqa: F401

    batch = {
        name: tf.io.parse_tensor(bytes.fromhex(serialised), dtype)
        for name, (dtype, serialised) in json.load(sys.stdin).items()
    }
    loaded = tf.saved_model.load(model)
    results = loaded.signatures["serving_default"](**batch)
    arrays = {name: tensor.numpy() for name, tensor in results.items()}
    Path(outputs).write_text(json.dumps(as_lists(arrays)))


if __name__ == "__main__":
    main(*sys.argv[1:])
