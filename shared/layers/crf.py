"""A linear-chain conditional random field (Lafferty et al. 2001)."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from seqwright.shared.layers.sequences import IMPOSSIBLE, Tensor, length_mask, scan, time_major


@keras.saving.register_keras_serializable("seqwright")
class CRF(keras.layers.Layer):
    """Scores a whole path of tags: each tag's emission plus each transition between neighbours.

    A path's probability is its exponentiated score over the sum of those of all paths. `emissions`
    are [batch, time, tags] throughout. The layer computes in float32 under any precision policy.

    Args:
        legal: [tags + 1][tags + 1], whether the column's tag may follow the row's. The last row
            stands for the start of the sequence and the last column for its end.
    """

    def __init__(
        self, tags: int, legal: Sequence[Sequence[bool]] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.tags = tags
        self.legal = np.ones((tags + 1, tags + 1), bool) if legal is None else np.array(legal)
        self.transitions = self.add_weight(self.legal.shape, "zeros", name="transitions")
        self.built = True

    def call(self, emissions: Tensor, lengths: Tensor) -> Tensor:
        """The best path, [batch, time], by Viterbi's algorithm. Padding repeats the last tag."""
        start, between, end = self._scores()
        stay = ops.zeros_like(emissions[:, 0], "int32") + ops.arange(self.tags)

        def extend(best: Tensor, inputs: Any) -> tuple[Tensor, Tensor]:
            emission, real, is_first = inputs
            options = best[:, :, None] + ops.where(is_first, start[None, :], between)
            extended = ops.max(options, axis=1) + emission
            extended -= ops.max(extended, axis=1, keepdims=True)  # keeps long sums precise
            came_from = ops.argmax(options, axis=1)
            return ops.where(real, extended, best), ops.where(real, came_from, stay)

        def step_back(tag: Tensor, came_from: Tensor) -> tuple[Tensor, Tensor]:
            return ops.take_along_axis(came_from, tag[:, None], axis=1)[:, 0], tag

        nothing = ops.zeros_like(emissions[:, 0])
        best, came_from = scan(extend, nothing, self._steps(emissions, lengths))
        _, path = scan(step_back, ops.argmax(best + end, axis=1), came_from, reverse=True)
        return time_major(path)

    def log_likelihood(self, emissions: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        """[batch]: the log-probability of the paths `tags`; 0 for an empty sequence."""
        emissions = ops.cast(emissions, "float32")
        start, between, end = self._scores()
        real = ops.cast(length_mask(lengths, emissions), "float32")
        is_last = real - ops.pad(real[:, 1:], [[0, 0], [0, 1]])
        chosen = ops.one_hot(tags, self.tags) * real[:, :, None]
        arriving = ops.concatenate(
            [ops.zeros_like(chosen[:, :1]) + start, ops.matmul(chosen[:, :-1], between)], axis=1
        )
        score = ops.sum(chosen * (emissions + arriving + is_last[:, :, None] * end), axis=(1, 2))
        all_paths = ops.logsumexp(self._forward(emissions, lengths)[:, -1] + end, axis=1)
        return ops.where(lengths > 0, score - all_paths, 0.0)

    def marginals(self, emissions: Tensor, lengths: Tensor) -> Tensor:
        """[batch, time, tags]: the log-probability of each tag at each position."""
        both = self._forward(emissions, lengths) + self._backward(emissions, lengths)
        return ops.log_softmax(both, axis=-1)

    def conditionals(self, emissions: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        """[batch, time]: the log-probability of each of `tags`, given the one before it.

        A stretch of tags has the first one's marginal plus the conditionals of the others.
        """
        start, between, _ = self._scores()
        arriving = ops.concatenate(
            [ops.zeros_like(emissions[:, :1]) + start, ops.take(between, tags[:, :-1], axis=0)], 1
        )
        options = ops.log_softmax(arriving + emissions + self._backward(emissions, lengths))
        return ops.take_along_axis(options, tags[:, :, None], axis=2)[:, :, 0]

    def compute_output_spec(self, emissions: Tensor, lengths: Tensor) -> Tensor:
        return keras.KerasTensor(emissions.shape[:2], "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"tags": self.tags, "legal": self.legal.tolist()}

    def _scores(self) -> tuple[Tensor, Tensor, Tensor]:
        """The scores of starting with a tag, of going from one to another, and of ending."""
        scores = ops.where(self.legal, self.transitions, IMPOSSIBLE)
        return scores[-1, :-1], scores[:-1, :-1], scores[:-1, -1]

    def _steps(self, emissions: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each time step: its emissions, which rows reach it, and whether it is the first."""
        real = time_major(length_mask(lengths, emissions))[:, :, None]
        return time_major(emissions), real, ops.equal(ops.arange(ops.shape(emissions)[1]), 0)

    def _forward(self, emissions: Tensor, lengths: Tensor) -> Tensor:
        """[batch, time, tags]: the summed score of all beginnings that end in each tag."""
        start, between, _ = self._scores()

        def extend(total: Tensor, inputs: Any) -> tuple[Tensor, Tensor]:
            emission, real, is_first = inputs
            arriving = ops.where(is_first, start, _log_matmul(total, between))
            total = ops.where(real, arriving + emission, total)
            return total, total

        nothing = ops.zeros_like(emissions[:, 0])
        return time_major(scan(extend, nothing, self._steps(emissions, lengths))[1])

    def _backward(self, emissions: Tensor, lengths: Tensor) -> Tensor:
        """[batch, time, tags]: the summed score of all endings that follow each tag."""
        _, between, end = self._scores()

        def extend(total: Tensor, inputs: Any) -> tuple[Tensor, Tensor]:
            emission, real, _ = inputs
            earlier = _log_matmul(total + emission, ops.transpose(between))
            return ops.where(real, earlier, total), total

        ending = ops.zeros_like(emissions[:, 0]) + end
        return time_major(scan(extend, ending, self._steps(emissions, lengths), reverse=True)[1])


def _log_matmul(rows: Tensor, matrix: Tensor) -> Tensor:
    """log(exp(rows) @ exp(matrix)) without overflow; a sum that underflows counts as 1e-30."""
    peak = ops.stop_gradient(ops.max(rows, axis=1, keepdims=True))
    return ops.log(ops.matmul(ops.exp(rows - peak), ops.exp(matrix)) + 1e-30) + peak
