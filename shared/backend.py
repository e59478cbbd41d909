"""Starting TensorFlow: late, so that mistakes are reported at once, and quietly."""

import functools
import gc
import importlib.metadata
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from seqwright.shared.errors import UserError


@functools.cache
def start_tensorflow() -> None:
    """Import TensorFlow and register tensorflow-text's ops, without their start-up messages.

    If the host program has imported TensorFlow already, its settings stand.
    """
    is_ours = "tensorflow" not in sys.modules
    if is_ours:  # TensorFlow reads these when it first needs memory, so they have to stay
        # Reuse memory, or each training step spends much of its time getting fresh pages.
        os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
        # Take a GPU's memory as it is needed, and not all at once.
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

    quiet = _environment("TF_CPP_MIN_LOG_LEVEL", os.environ.get("TF_CPP_MIN_LOG_LEVEL", "3"))
    with quiet, _silenced(), _without_keras(), without_collection():
        import tensorflow as tf

        # These hold the ops. Importing tensorflow_text would load them too, and Keras with them.
        for file in importlib.metadata.files("tensorflow-text") or ():
            if file.match("python/ops/_*.so") or file.match("python/ops/_*.dylib"):
                tf.load_op_library(str(file.locate()))
        if is_ours:
            tf.get_logger().setLevel("ERROR")
        tf.config.list_physical_devices()  # the search for a GPU is noisy too


def start_keras() -> None:
    """Import Keras with TensorFlow as its backend. Answering with an export does without."""
    start_tensorflow()
    with _environment("KERAS_BACKEND", "tensorflow"):
        import keras

    if (backend := keras.backend.backend()) != "tensorflow":
        cause = f"This program has started Keras on {backend}, and training needs TensorFlow."
        raise UserError(cause, "Call Seqwright first, or in a process of its own.")


@contextmanager
def own_random_state() -> Iterator[None]:
    """Seeding Keras also seeds Python's and NumPy's global generators, which are the host's."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextmanager
def _environment(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        del os.environ[name]
        if before is not None:
            os.environ[name] = before


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Raise what TensorFlow makes of a failed write, as on a full disk, as the OSError it was."""
    import tensorflow as tf

    try:
        yield
    except tf.errors.OpError as error:
        reason = error.message.splitlines()[0].rpartition("; ")[2].partition(" [Op:")[0]
        raise OSError(None, reason, str(path)) from error


@contextmanager
def _silenced() -> Iterator[None]:
    """The first messages come from C++ before it reads any log setting."""
    sys.stderr.flush()
    stderr, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(sink)


@contextmanager
def _without_keras() -> Iterator[None]:
    """TensorFlow imports Keras if it can. That is a third of its time, and an export needs none."""
    sys.modules.setdefault("keras", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules["keras"] is None:
            del sys.modules["keras"]


@contextmanager
def without_collection() -> Iterator[None]:
    """An import makes a million objects and no garbage, so looking for some is wasted."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # what the host has frozen stays so
            gc.freeze()
            gc.unfreeze()  # now all count as old, which spares them the next collections too
        if was_enabled:
            gc.enable()
