"""Starting TensorFlow: late, so that mistakes are reported at once, and quietly."""

import functools
import os
import sys


@functools.cache
def start_tensorflow() -> None:
    """Import TensorFlow and register tensorflow-text's ops, without their start-up messages."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Reuse memory, or each training step spends much of its time getting fresh pages.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")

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
