"""Where training runs: on one device, on the several of one host, or on several hosts."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from seqwright.shared.console import say
from seqwright.shared.data.batching import Shard
from seqwright.shared.errors import UserError
from seqwright.shared.training.cluster import Cluster

_LOST_PEER = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


@functools.cache  # the collective ops of a second strategy in one process clash with the first's
def find_strategy() -> tf.distribute.Strategy:
    """Mirror the model over all workers and their GPUs, or else over all logical CPUs."""
    if Cluster.of_environment().workers > 1:
        return tf.distribute.MultiWorkerMirroredStrategy()
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy([device.name for device in devices])
    return tf.distribute.get_strategy()


def local_shard(strategy: tf.distribute.Strategy) -> Shard:
    cluster, replicas = Cluster.of_environment(), strategy.num_replicas_in_sync
    count = replicas // cluster.workers
    return Shard(cluster.index * count, count, replicas)


def barrier(flag: bool = False) -> bool:
    """A barrier across the workers. Returns whether any of them passed a true `flag`."""
    if Cluster.of_environment().workers == 1:
        return flag
    strategy = find_strategy()
    return bool(strategy.reduce("SUM", strategy.run(lambda: tf.constant(float(flag))), None) > 0)


@contextmanager
def join_cluster(cluster: Cluster) -> Iterator[None]:
    """Join the cluster, which must happen before any op runs, and wait at a barrier on exit."""
    say(f"Worker {cluster.index} of {cluster.workers}: waiting for the others.")
    try:
        find_strategy()
        yield
        barrier()
    except _LOST_PEER as error:
        raise UserError(
            "Another worker has stopped, or cannot be reached.",
            "See its messages, then repeat the command with --resume on all workers.",
        ) from error
