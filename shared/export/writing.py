"""Writing a SavedModel, and publishing it only after checking it in a fresh process."""

import errno
import json
import math
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from typing import Any

import tensorflow as tf

from seqwright.shared.atomic import staging_dir, write_file
from seqwright.shared.backend import file_errors
from seqwright.shared.config.sections import ConfigSection
from seqwright.shared.contract import Serving
from seqwright.shared.errors import UserError
from seqwright.shared.export import fresh_process
from seqwright.shared.export.auditing import op_names, read_saved_model, unsafe_ops
from seqwright.shared.export.paths import loadable
from seqwright.shared.export.runtime import DECODING_FILE, Export, versions
from seqwright.shared.export.signatures import for_each_row

_UNSERVABLE = re.compile("Xla|Cudnn|PyFunc")


def publish(
    model: Any, serving: Serving, decoding: ConfigSection, inputs: Mapping[str, Any], base: Path
) -> Path:
    """Write the next version under `base`, once a new process has reproduced its outputs."""
    with (
        staging_dir(base) as scratch,
        _fresh_process(scratch / "moved") as process,
    ):
        written, moved = scratch / "written", scratch / "moved"
        _save(model, serving, written)
        write_file(written / DECODING_FILE, decoding.model_dump_json())
        written.rename(moved)
        if unservable := sorted(filter(_UNSERVABLE.search, op_names(moved))):
            raise _refusal(
                f"holds ops that TensorFlow Serving lacks: {', '.join(unservable)}", base
            )
        if unsafe := unsafe_ops(moved):
            raise _refusal(f"holds ops that reach outside it: {', '.join(unsafe)}", base)
        _compare(serving, process, moved, inputs, base)
        while True:
            version = base / str(max(versions(base), default=0) + 1)
            try:
                return moved.rename(version)
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:  # else another export just took the number
                    raise


def _save(model: Any, serving: Serving, path: Path) -> None:
    # Tracking the Keras model itself would store each weight twice.
    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    module.tables = list(serving.tables)
    functions = {name: f.get_concrete_function() for name, f in serving.signatures.items()}
    without_inputs = [name for name, f in serving.signatures.items() if not f.input_signature]
    functions |= {f"{name}_rows": for_each_row(serving.signatures[name]) for name in without_inputs}
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with file_errors(path.parents[1]):
        tf.saved_model.save(module, str(path), functions, options)
    for name in without_inputs:
        _serve_as(name, f"{name}_rows", path)


def _serve_as(name: str, wrapper: str, path: Path) -> None:
    """Have TensorFlow Serving run the signature `wrapper` when it is asked for `name`.

    Python finds signatures in the object graph, so its calls stay as they are.
    """
    saved = read_saved_model(path)
    served = saved.meta_graphs[0].signature_def
    served[name].CopyFrom(served[wrapper])
    write_file(path / "saved_model.pb", saved.SerializeToString())


@contextmanager
def _fresh_process(path: Path) -> Iterator[subprocess.Popen[str]]:
    script = [sys.executable, "-P", fresh_process.__file__]
    # The check runs on a CPU, whichever backend the host program has chosen for Keras.
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "KERAS_BACKEND": "tensorflow"}
    with (
        loadable(path) as plain,
        subprocess.Popen(
            [*script, plain, f"{path}.json"], stdin=PIPE, stderr=PIPE, errors="replace", env=env
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def _compare(
    serving: Serving,
    process: subprocess.Popen[str],
    path: Path,
    inputs: Mapping[str, Any],
    base: Path,
) -> None:
    serialised = {
        name: (tensor.dtype.name, tf.io.serialize_tensor(tensor).numpy().hex())
        for name, tensor in zip(inputs, map(tf.constant, inputs.values()), strict=True)
    }
    with ThreadPoolExecutor(1) as pool, tf.device("CPU"):
        future = pool.submit(process.communicate, json.dumps(serialised))
        expected = Export(serving.signatures).call("serving_default", **inputs)
    stderr = future.result()[1].strip()
    if process.returncode:
        raise _refusal(f"fails in a fresh process: {stderr.rpartition(chr(10))[2]}", base)
    actual = json.loads(path.with_suffix(".json").read_bytes())
    for name, (shape, values) in fresh_process.as_lists(expected).items():
        if actual[name][0] != shape or not all(map(_is_close, values, actual[name][1])):
            raise _refusal(f"gives another {name!r} than the trained model", base)


def _is_close(expected: object, actual: Any) -> bool:
    if isinstance(expected, float):
        return math.isclose(expected, actual, rel_tol=1e-3, abs_tol=1e-4)
    return expected == actual


def _refusal(problem: str, base: Path) -> UserError:
    return UserError(f"The export {problem}.", "Nothing was published. Please report this.", base)
