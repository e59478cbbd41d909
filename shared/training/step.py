"""One training step, on one device or several."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared.config import TrainingConfig
from seqwright.shared.contract import Learner, Tensor
from seqwright.shared.data.batching import Batches, with_rows
from seqwright.shared.training.devices import own_shard

Batch = Mapping[str, Tensor]


class Outcome(NamedTuple):
    """The same on every worker."""

    loss: float
    gradient_norm: float
    """Before clipping."""
    stop: bool = False
    """Whether any worker wishes to stop."""


def make_optimizer(config: TrainingConfig) -> keras.optimizers.Optimizer:
    options: dict[str, Any] = {"weight_decay": config.weight_decay or None}
    if config.optimizer == "adamw":
        options["weight_decay"] = config.weight_decay
    if config.optimizer == "sgd":
        options["momentum"] = 0.9
    optimizer = keras.optimizers.get({"class_name": config.optimizer, "config": options})
    # Clipping needs the sum over the replicas first, and Keras has no switch against a second sum.
    optimizer._all_reduce_sum_gradients = lambda pairs: pairs
    return optimizer


class TrainStep:
    """Owns all that changes from step to step: weights, optimizer, average and carried state.

    Every replica takes its share of the rows of a batch and sums its loss. The gradients are added
    up, divided by the count over all replicas, and only then clipped. So the number of replicas
    does not change the result. Create this in the strategy's scope, like the learner.
    """

    def __init__(
        self, learner: Learner[Any], config: TrainingConfig, batches: Batches, xla: bool
    ) -> None:
        self._learner, self._config, self._batches = learner, config, batches
        self._strategy = tf.distribute.get_strategy()
        self._shard = own_shard(self._strategy)
        self._trained = learner.model.trainable_variables
        self._seeds = [v for v in learner.model.variables if v.name == "seed_generator_state"]

        self._optimizer = make_optimizer(config)
        self._optimizer.exclude_from_weight_decay([v for v in self._trained if v.ndim < 2])
        if config.precision == "mixed_float16":
            self._optimizer = keras.optimizers.LossScaleOptimizer(self._optimizer)
        self._optimizer.build(self._trained)
        averaged = self._trained if config.averaging else []
        self._averages = [tf.Variable(v.numpy(), trainable=False) for v in averaged]
        like = batches.read(0, self._shard)
        # Each worker holds the state of all rows, so that the chief's checkpoint is complete.
        rows = len(next(iter(like.values()))) // self._shard.count * self._shard.replicas
        self._state = [tf.cast(part, tf.float32) for part in learner.initial_state(rows)]

        # One trace serves all shapes, though XLA compiles it anew for each.
        batch_spec = {
            name: tf.TensorSpec([None, None, *array.shape[2:]], array.dtype)
            for name, array in like.items()
        }
        state_spec = [tf.TensorSpec([None, *part.shape[1:]]) for part in self._state]
        self._gradients = tf.function(
            self._summed_gradients, [batch_spec, state_spec], jit_compile=xla, autograph=False
        )
        self._update = self._apply  # with several replicas it synchronises them, which XLA cannot
        if self._shard.replicas == 1:
            self._update = tf.function(self._apply, jit_compile=xla, autograph=False)
        scalars = [tf.TensorSpec([], tf.int32), tf.TensorSpec([]), tf.TensorSpec([])]
        self._step = tf.function(
            self._distributed_step,
            [[batch_spec] * config.accumulate, state_spec, *scalars],
            autograph=False,
        )

    def __call__(self, step: int, rate: float, stop: bool = False) -> Outcome:
        batches = [self._batches.read(index, self._shard) for index in self.batches_of(step)]
        figures, self._state = self._step(batches, self._state, step, rate, float(stop))
        loss, norm, wishes = figures.numpy().tolist()
        return Outcome(loss, norm, wishes > 0)

    def batches_of(self, step: int) -> range:
        return range(step * self._config.accumulate, (step + 1) * self._config.accumulate)

    def weights(self) -> list[np.ndarray]:
        """The model's weights as they are to be scored: averaged, if averaging is on."""
        averages = dict(zip(map(id, self._trained), self._averages, strict=False))
        return [averages.get(id(v), v).numpy() for v in self._learner.model.weights]

    def snapshot(self) -> list[np.ndarray]:
        return [value.numpy() for value in (*self._variables(), *self._state)]

    def restore(self, snapshot: Sequence[np.ndarray]) -> None:
        variables = self._variables()
        for variable, value in zip(variables, snapshot, strict=False):
            variable.assign(value)
        saved = zip(snapshot[len(variables) :], self._state, strict=True)
        # Another number of replicas may have needed other rows of padding.
        self._state = [tf.constant(with_rows(value, len(part))) for value, part in saved]

    def _variables(self) -> list[tf.Variable]:
        # Dropout's seeds need no saving: each step derives them from its number.
        held = self._learner.model.weights + self._optimizer.variables
        return [variable.value for variable in held] + self._averages

    def _distributed_step(
        self,
        batches: Sequence[Batch],
        state: list[Tensor],
        step: Tensor,
        rate: Tensor,
        stop: Tensor,
    ) -> tuple[Tensor, list[Tensor]]:
        self._optimizer.learning_rate.value.assign(rate)
        results = self._strategy.run(self._replica_step, (batches, state, step, stop))
        return self._strategy.experimental_local_results(results)[0]

    @tf.autograph.experimental.do_not_convert
    def _replica_step(
        self, batches: Sequence[Batch], state: list[Tensor], step: Tensor, stop: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        context, shard = tf.distribute.get_replica_context(), self._shard
        replica = tf.cast(context.replica_id_in_sync_group, tf.int32)
        if shard.replicas > 1:
            batches = _share(batches, replica - shard.first, shard.count)
            state = _share(state, replica, shard.replicas)
        self._reseed(step * shard.replicas + replica)
        sums = []
        for batch in batches:
            summed, state = self._gradients(batch, state)
            sums.append(summed)
        summed = [tf.add_n(terms) for terms in zip(*sums, strict=True)]
        wishes, total, count, *gradients = context.all_reduce("SUM", [tf.identity(stop), *summed])
        count = tf.maximum(count, 1e-9)
        figures = tf.stack([total / count, self._update(gradients, count, step), wishes])
        return figures, [context.all_gather(part, axis=0) for part in state]

    def _reseed(self, draw: Tensor) -> None:
        """Give each random layer a seed of its own for this step and replica."""
        key = tf.stack([self._config.seed, draw])
        seeds = tf.random.stateless_uniform([len(self._seeds), 2], key, 0, 2**30, tf.int32)
        for variable, seed in zip(self._seeds, tf.unstack(seeds), strict=True):
            variable.value.assign(tf.cast(seed, variable.dtype))

    def _summed_gradients(
        self, batch: Batch, state: list[Tensor]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The loss, its count and its gradients, all of which add up; and the next state."""
        with tf.GradientTape() as tape:
            loss = self._learner.loss(batch, state)
            scaled = self._optimizer.scale_loss(loss.total)
        sources = [variable.value for variable in self._trained]
        gradients = tape.gradient(scaled, sources, unconnected_gradients="zero")
        sums = [loss.total, loss.count, *map(tf.convert_to_tensor, gradients)]
        return tf.nest.map_structure(lambda x: tf.cast(x, tf.float32), (sums, list(loss.state)))

    def _apply(self, gradients: list[Tensor], count: Tensor, step: Tensor) -> Tensor:
        norm = tf.linalg.global_norm(gradients) / self._optimizer.scale_loss(count)
        limit = self._config.clip_norm
        clipped = limit / tf.maximum(norm, limit) if limit else 1.0
        factor = clipped / count
        self._optimizer.apply([gradient * factor for gradient in gradients], self._trained)

        # Early weights are soon outdated, so the average starts with a short memory.
        seen = tf.cast(step, tf.float32)
        decay = tf.minimum(self._config.averaging, seen / (seen + 10))
        for average, variable in zip(self._averages, self._trained, strict=False):
            average.assign_add((1 - decay) * (variable.value - average))
        return norm


def _share(nest: Any, index: Tensor, count: int) -> Any:
    """Of each tensor, one of `count` equal runs of rows."""

    def run_of(rows: Tensor) -> Tensor:
        size = tf.shape(rows)[0] // count
        return rows[index * size : (index + 1) * size]

    return tf.nest.map_structure(run_of, nest)
