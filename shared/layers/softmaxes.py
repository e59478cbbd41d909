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
    """The Huffman tree, from the root down: for each level, the children [2, nodes] of its nodes.

    A child is a word's id, or -1 for an inner node. The next level lists those in the same order.
    """
    tiebreak = itertools.count()
    heap: list[Any] = [(max(count, 1), next(tiebreak), word) for word, count in enumerate(counts)]
    heapq.heapify(heap)
    while len(heap) > 1:  # join the two rarest
        one, other = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, (one[0] + other[0], next(tiebreak), (one[2], other[2])))
    levels, inner = [], [heap[0][2]]
    while inner:
        children = [node[side] for side in (0, 1) for node in inner]
        levels.append(np.reshape([-1 if type(c) is tuple else c for c in children], (2, -1)))
        inner = [child for child in children if type(child) is tuple]
    return levels


@keras.saving.register_keras_serializable("seqwright")
class HierarchicalSoftmax(keras.layers.Layer):
    """A softmax over the leaves of a Huffman tree (Morin and Bengio 2005), always in float32.

    A word's probability is the product of the binary decisions on its path from the root. A call
    scores every word. Train on `log_probs_of`, which reads only the paths of the targets.

    Args:
        counts: How often each word id occurs. Frequent words get short paths.

    Call arguments:
        hidden: [..., units].

    Returns:
        The log-probability of every word, [..., words].

    Example:
        >>> np.exp(HierarchicalSoftmax([1, 2, 9])(np.ones((1, 8)))).round(2).tolist()
        [[0.25, 0.25, 0.5]]
    """

    def __init__(self, counts: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.supports_masking = True
        self.counts = np.array(counts)
        levels = huffman_levels(counts)
        self._children = np.concatenate(levels, axis=1)
        self._bounds = np.cumsum([0, *(level.shape[1] for level in levels)])
        # For each word and level: the node on its path, and the branch (1, -1, or 0 past the end).
        self._paths = np.zeros((2, len(counts), len(levels)), np.int32)
        paths = np.zeros((2, 1, len(levels)), np.int32)
        for depth, level in enumerate(levels):
            paths = np.tile(paths, (1, 2, 1))
            paths[0, :, depth] = np.tile(np.arange(*self._bounds[depth : depth + 2]), 2)
            paths[1, :, depth] = np.repeat([1, -1], level.shape[1])
            is_word = level.ravel() >= 0
            self._paths[:, level.ravel()[is_word]] = paths[:, is_word]
            paths = paths[:, ~is_word]

    def build(self, hidden_shape: Shape) -> None:
        self.nodes = self.add_weight(
            (len(self.counts) - 1, hidden_shape[-1]), "zeros", name="nodes"
        )

    def log_probs_of(self, targets: Tensor, hidden: Tensor) -> Tensor:
        """[..., n]: the log-probability of `targets` [...] after each of `hidden` [..., n, units].

        This reads only the nodes on the targets' paths.
        """
        nodes, signs = (ops.take(part, targets, axis=0) for part in self._paths)  # [..., levels]
        weights = rows(self.nodes, nodes)  # [..., levels, units]
        scores = ops.einsum("...nu,...lu->...nl", ops.cast(hidden, "float32"), weights)
        signs = ops.expand_dims(ops.cast(signs, "float32"), -2)
        return -ops.sum(ops.softplus(-signs * scores) * ops.abs(signs), axis=-1)

    def call(self, hidden: Tensor) -> Tensor:
        scores = ops.einsum("nu,bu->nb", self.nodes, ops.reshape(hidden, (-1, hidden.shape[-1])))
        reached, words, leaves = ops.zeros_like(scores[:1]), [], []
        for first, after in itertools.pairwise(self._bounds.tolist()):
            logits, children = scores[first:after], self._children[:, first:after].ravel()
            left = reached - ops.softplus(-logits)
            both = ops.concatenate([left, left - logits])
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
    """Estimates the softmax cross-entropy from the target and a sample of words (Jean et al. 2015).

    The output layer's weights belong to the caller, who can evaluate with the full softmax. Samples
    are log-uniform, so ids must be sorted by falling frequency.

    Args:
        samples: Number of words sampled for each batch.

    Call arguments:
        hidden: [..., units].
        targets: Word ids, [...].
        table: The output layer's weights, [words, units].
        bias: The output layer's bias, [words].

    Returns:
        The loss of each target, [...], with the Keras mask of `hidden`.

    Example:
        >>> hidden, targets = np.ones((1, 3, 8)), np.array([[5, 7, 2]])
        >>> SampledSoftmax(20)(hidden, targets, np.ones((1000, 8)), np.zeros(1000)).shape
        TensorShape([1, 3])
    """

    def __init__(self, samples: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.samples = samples
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(self, hidden: Tensor, targets: Tensor, table: Tensor, bias: Tensor) -> Tensor:
        size = table.shape[0]
        # Stratified sampling, which has less variance than independent draws.
        uniform = keras.random.uniform((self.samples,), dtype="float32", seed=self.seeds)
        quantiles = (ops.arange(self.samples, dtype="float32") + uniform) / self.samples
        sampled = ops.minimum(
            ops.cast(ops.exp(quantiles * float(np.log(size + 1))), "int32") - 1, size - 1
        )
        expected = self.samples * ops.log1p(1 / ops.cast(sampled + 1, "float32")) / np.log(size + 1)

        gold = ops.sum(hidden * ops.take(table, targets, axis=0), -1) + ops.take(bias, targets)
        logits = ops.einsum("...u,su->...s", hidden, ops.take(table, sampled, axis=0))
        logits = ops.cast(logits + ops.take(bias, sampled), "float32") - ops.log(expected)
        logits = ops.where(ops.equal(targets[..., None], sampled), IMPOSSIBLE, logits)
        return ops.softplus(ops.logsumexp(logits, axis=-1) - ops.cast(gold, "float32"))

    def compute_output_spec(self, hidden: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return keras.KerasTensor(hidden.shape[:-1], "float32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"samples": self.samples}
