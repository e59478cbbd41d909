"""Running a text encoder on texts of any length, in sliding windows."""

from collections.abc import Callable

import keras
import tensorflow as tf
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.export.grouping import map_by_length
from seqwright.shared.layers.sequences import lengths_of
from seqwright.shared.models.protocols import TextEncoder
from seqwright.shared.tokenizers.specs import SpecialIds

PIECES_AT_ONCE = 4096
"""How many an export puts through the network together. This bounds its memory."""

Head = Callable[[Tensor, Tensor], Tensor]
"""From hidden states [windows, time, units] and lengths, special tokens included, to outputs."""


class SlidingWindows(keras.layers.Layer):
    """Reads `pieces` [batch, time]: a tokenizer's ids plus 1, so that 0 can be the padding.

    A row that exceeds the network's positions, or `max_length`, is read in windows that overlap by
    a quarter. Each window gets the special tokens.
    """

    def __init__(
        self, network: TextEncoder, special_ids: SpecialIds, max_length: int | None = None
    ) -> None:
        super().__init__()
        self.network, self.bos, self.eos = network, special_ids.bos, special_ids.eos
        self.size = min(network.max_length, max_length or network.max_length) - 2
        self.overlap = self.size // 4
        self.hop = self.size - self.overlap
        self.built = True

    def per_text(
        self, pieces: Tensor, head: Head, training: bool = False, first_only: bool = False
    ) -> Tensor:
        """[batch, units]: the mean of the head's vector for each window, weighted by length."""
        outputs, lengths = self._read(pieces, head, [self.network.units], training, first_only)
        weights = ops.cast(ops.maximum(lengths, 0), "float32")[:, :, None] + 1e-9
        return ops.sum(outputs * weights, axis=1) / ops.sum(weights, axis=1)

    def per_piece(self, pieces: Tensor, head: Head, size: int, training: bool = False) -> Tensor:
        """[batch, time, size]: each piece's outputs from the window where it has most context."""
        width = ops.minimum(ops.shape(pieces)[1], self.size) + 2
        outputs, lengths = self._read(pieces, head, [width, size], training)
        position = ops.arange(ops.shape(pieces)[1])[None, :]
        last = ops.maximum(lengths_of(lengths) - 1, 0)[:, None]
        window = ops.minimum(ops.maximum(position - self.overlap // 2, 0) // self.hop, last)
        index = window * width + ops.minimum(1 + position - window * self.hop, width - 1)
        flat = ops.reshape(outputs, (ops.shape(pieces)[0], ops.shape(lengths)[1] * width, size))
        return tf.gather(flat, index, batch_dims=1)

    def _read(
        self, pieces: Tensor, head: Head, shape: list[int], training: bool, first_only: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The head's outputs [batch, windows, *shape], and the number of pieces in each window."""
        batch, time = ops.shape(pieces)
        width = ops.minimum(time, self.size)
        starts = ops.arange(1 + (time - width + self.hop - 1) // self.hop) * self.hop
        left = lengths_of(pieces)[:, None] - starts[None, :]
        is_needed = (left > self.overlap) | ops.equal(starts, 0)  # else the one before has it all
        lengths = ops.where(is_needed, ops.minimum(left, width), 0)

        columns = starts[:, None] + ops.arange(width)[None, :]
        ids = ops.take(ops.pad(pieces, [[0, 0], [0, width]]), columns, axis=1) - 1
        ids = ops.pad(ops.reshape(ops.maximum(ids, 0), (-1, width)), [[0, 0], [1, 1]])
        sizes, position = ops.reshape(lengths, (-1,)) + 2, ops.arange(width + 2)[None, :]
        ids = ops.where(ops.equal(position, sizes[:, None] - 1), self.eos, ids)
        ids = ops.where(ops.equal(position, 0), self.bos, ids)

        def run(ids: Tensor, sizes: Tensor) -> Tensor:
            hidden = self.network(ids, sizes, training=training, first_only=first_only)
            return ops.cast(head(hidden, sizes), "float32")

        if training:
            outputs = run(ids, sizes)
        else:
            outputs = map_by_length(
                lambda group: run(tf.gather(ids, group), tf.gather(sizes, group)),
                tf.fill(tf.shape(sizes), width + 2),
                PIECES_AT_ONCE,
                tf.zeros([0, *shape]),
            )
        return ops.reshape(outputs, (batch, ops.size(starts), *shape)), lengths
