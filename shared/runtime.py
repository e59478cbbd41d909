"""Starting TensorFlow: late, so that mistakes are reported at once, and quietly."""

import functools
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

    # The first messages come from C++ before it reads any log setting.
    sys.stderr.flush()
    stderr, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 2)
    try:
        import tensorflow as tf
        import tensorflow_text  # noqa: F401

        tf.get_logger().setLevel("ERROR")
        tf.config.list_physical_devices()  # the search for a GPU is noisy too
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(sink)


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Raise what TensorFlow makes of a failed write, as on a full disk, as the OSError it was."""
    import tensorflow as tf

    try:
        yield
    except tf.errors.OpError as error:
        reason = error.message.splitlines()[0].rpartition("; ")[2].partition(" [Op:")[0]
        raise OSError(None, reason, str(path)) from error
