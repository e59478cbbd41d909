"""Two ways to train on a large vocabulary without scoring every word at every step."""

import heapq
import itertools
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from seqwright.shared.layers.sequences import IMPOSSIBLE, Shape, Tensor, rows


def huffman_levels(counts: Sequence[int]) -> list[np.ndarray]:
    """From the root down, the children [2, inner nodes] of each level's inner nodes.

    A child is a word's id, or -1 for an inner node. Those are the next level's, in that order.
    """
    turn = itertools.count()  # breaks ties
    heap: list[Any] = [(max(count, 1), next(turn), word) for word, count in enumerate(counts)]
    heapq.heapify(heap)
    while len(heap) > 1:  # join the two rarest
        one, other = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, (one[0] + other[0], next(turn), (one[2], other[2])))
    levels, inner = [], [heap[0][2]]
    while inner:
        children = [node[side] for side in (0, 1) for node in inner]
        levels.append(np.reshape([-1 if type(c) is tuple else c for c in children], (2, -1)))
        inner = [child for child in children if type(child) is tuple]
    return levels


@keras.saving.register_keras_serializable("seqwright")
class HierarchicalSoftmax(keras.layers.Layer):
    """Words are the leaves of a tree, and a word's probability is that of the turns that lead to
    it (Morin and Bengio 2005). In a Huffman tree, common words take few turns.

    It computes in float32 under any policy.

    Args:
        counts: how often each id occurs.
    """

    def __init__(self, counts: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.counts = np.array(counts)
        levels = huffman_levels(counts)
        self._children = np.concatenate(levels, axis=1)
        self._bounds = np.cumsum([0, *(level.shape[1] for level in levels)])
        # For each word and level: the inner node on its way, and 1 or -1 for the turn, or 0.
        self._ways = np.zeros((2, len(counts), len(levels)), np.int32)
        ways = np.zeros((2, 1, len(levels)), np.int32)
        for depth, level in enumerate(levels):
            ways = np.tile(ways, (1, 2, 1))
            ways[0, :, depth] = np.tile(np.arange(*self._bounds[depth : depth + 2]), 2)
            ways[1, :, depth] = np.repeat([1, -1], level.shape[1])
            is_word = level.ravel() >= 0
            self._ways[:, level.ravel()[is_word]] = ways[:, is_word]
            ways = ways[:, ~is_word]

    def build(self, hidden_shape: Shape) -> None:
        self.nodes = self.add_weight(
            (len(self.counts) - 1, hidden_shape[-1]), "zeros", name="nodes"
        )

    def log_probs_of(self, targets: Tensor, hidden: Tensor) -> Tensor:
        """[..., n]: the log-probability of `targets` [...] after each of `hidden` [..., n, units].

        This reads only the nodes on the targets' ways.
        """
        nodes, turns = (ops.take(part, targets, axis=0) for part in self._ways)  # [..., levels]
        weights = rows(self.nodes, nodes)  # [..., levels, units]
        scores = ops.einsum("...nu,...lu->...nl", ops.cast(hidden, "float32"), weights)
        turns = ops.expand_dims(ops.cast(turns, "float32"), -2)
        return -ops.sum(ops.softplus(-turns * scores) * ops.abs(turns), axis=-1)

    def call(self, hidden: Tensor) -> Tensor:
        """[..., units] to the log-probabilities of all words, a level at a time."""
        scores = ops.einsum("nu,bu->nb", self.nodes, ops.reshape(hidden, (-1, hidden.shape[-1])))
        reached, words, leaves = ops.zeros_like(scores[:1]), [], []
        for first, after in itertools.pairwise(self._bounds.tolist()):
            turning, children = scores[first:after], self._children[:, first:after].ravel()
            left = reached - ops.softplus(-turning)
            both = ops.concatenate([left, left - turning])
            words.append(children[children >= 0])
            leaves.append(ops.take(both, np.flatnonzero(children >= 0), axis=0))
            reached = ops.take(both, np.flatnonzero(children < 0), axis=0)
        by_word = ops.take(ops.concatenate(leaves), np.argsort(np.concatenate(words)), axis=0)
        return ops.reshape(ops.transpose(by_word), (*ops.shape(hidden)[:-1], len(self.counts)))

    def compute_output_shape(self, hidden_shape: Shape) -> Shape:
        return (*hidden_shape[:-1], len(self.counts))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"counts": self.counts.tolist()}


@keras.saving.register_keras_serializable("seqwright")
class SampledSoftmax(keras.layers.Layer):
    """Estimates a softmax's loss from the right word and a sample of the others, each weighted by
    how seldom it is drawn (Jean et al. 2015). The weights are the caller's, so a model that was
    trained so can be scored with its full softmax.

    Ids must be in order of frequency, as the sample follows Zipf's law.
    """

    def __init__(self, samples: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.samples = samples
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(self, hidden: Tensor, targets: Tensor, table: Tensor, bias: Tensor) -> Tensor:
        """The loss [...] at `hidden` [..., units], for an output layer `table` [words, units]."""
        size = table.shape[0]
        # One draw from each of equally likely ranges, which is steadier than free draws.
        luck = keras.random.uniform((self.samples,), dtype="float32", seed=self.seeds)
        spread = (ops.arange(self.samples, dtype="float32") + luck) / self.samples
        drawn = ops.minimum(
            ops.cast(ops.exp(spread * float(np.log(size + 1))), "int32") - 1, size - 1
        )
        expected = self.samples * ops.log1p(1 / ops.cast(drawn + 1, "float32")) / np.log(size + 1)

        right = ops.sum(hidden * ops.take(table, targets, axis=0), -1) + ops.take(bias, targets)
        others = ops.einsum("...u,su->...s", hidden, ops.take(table, drawn, axis=0))
        others = ops.cast(others + ops.take(bias, drawn), "float32") - ops.log(expected)
        others = ops.where(ops.equal(targets[..., None], drawn), IMPOSSIBLE, others)
        return ops.softplus(ops.logsumexp(others, axis=-1) - ops.cast(right, "float32"))

    def compute_output_spec(self, hidden: Tensor, targets: Tensor, *weights: Tensor) -> Tensor:
        return keras.KerasTensor(targets.shape, "float32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"samples": self.samples}
