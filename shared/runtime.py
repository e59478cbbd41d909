"""Starting TensorFlow: late, so that mistakes are reported at once, and quietly."""

import functools
import gc
import importlib.metadata
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@functools.cache
def start_tensorflow() -> None:
    """Import TensorFlow and register tensorflow-text's ops, without their start-up messages."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Reuse memory, or each training step spends much of its time getting fresh pages.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    # Take a GPU's memory as it is needed, and not all at once.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

    with _silenced(), _without_keras(), without_collection():
        import tensorflow as tf

        # These hold the ops. Importing tensorflow_text would load them too, and Keras with them.
        for file in importlib.metadata.files("tensorflow-text") or ():
            if file.match("python/ops/_*.so") or file.match("python/ops/_*.dylib"):
                tf.load_op_library(str(file.locate()))
        tf.get_logger().setLevel("ERROR")
        tf.config.list_physical_devices()  # the search for a GPU is noisy too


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
        gc.freeze()
        gc.unfreeze()  # now all count as old, which spares them the next collections too
        if was_enabled:
            gc.enable()
