"""A transformer layer that writes one sequence while it reads another."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.attention import MultiHeadAttention
from seqwright.shared.layers.dropout import Dropout
from seqwright.shared.layers.sequences import Shape, Tensor, length_mask


@keras.saving.register_keras_serializable("seqwright")
class TransformerDecoderBlock(keras.layers.Layer):
    """Attention to the output so far, attention to the source, then a feed-forward net
    (Vaswani et al. 2017). Each has its norm first and a residual around it.

    Keys and values never change once computed. Those of the source come from `remember`, and
    those of earlier positions from `cache`, so a search pays for each position only once.
    """

    def __init__(self, units: int, heads: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.heads, self.dropout = units, heads, dropout
        policy = self.dtype_policy
        self.own_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.own_attention = MultiHeadAttention(units, heads, dtype=policy)
        self.source_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.source_attention = MultiHeadAttention(units, heads, dtype=policy)
        self.feed_norm = keras.layers.LayerNormalization(epsilon=1e-5, dtype=policy)
        self.widen = keras.layers.Dense(4 * units, "relu", dtype=policy)
        self.narrow = keras.layers.Dense(units, dtype=policy)
        self.drop = Dropout(dropout, dtype=policy)

    def build(self, inputs_shape: Shape) -> None:
        norms = self.own_norm, self.source_norm, self.feed_norm
        for layer in (*norms, self.own_attention, self.source_attention, self.widen):
            layer.build((None, None, self.units))
        self.narrow.build((None, None, 4 * self.units))

    def remember(self, encoded: Tensor) -> Tensor:
        """The encoder's outputs as keys and values, [batch, time, 2 * units]."""
        return self.source_attention.remember(encoded)

    def call(
        self,
        inputs: Tensor,
        memory: Tensor,
        lengths: Tensor,
        cache: Tensor = None,
        training: bool = False,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """[rows, steps, units] to the same, the attention over the source, and the next cache.

        `memory` and `lengths` have a row per source. In a beam search, several rows of `inputs`
        in turn share one source, and the attention is [sources, heads, beams * steps, time].
        """
        normed = self.own_norm(inputs)
        written = self.own_attention.remember(normed)
        if cache is not None:
            written = ops.concatenate([cache, written], axis=1)
        positions = ops.arange(ops.shape(written)[1])
        is_past = positions[None, :] <= positions[-ops.shape(inputs)[1] :, None]
        attended, _ = self.own_attention(normed, written, is_past[None])
        hidden = inputs + self.drop(attended, training=training)

        queries = ops.reshape(self.source_norm(hidden), (ops.shape(memory)[0], -1, self.units))
        is_real = length_mask(lengths, memory)[:, None]
        attended, attention = self.source_attention(queries, memory, is_real)
        hidden += self.drop(ops.reshape(attended, ops.shape(hidden)), training=training)

        fed = self.narrow(self.widen(self.feed_norm(hidden)))
        return hidden + self.drop(fed, training=training), attention, written

    def compute_output_shape(self, inputs_shape: Shape) -> Any:
        rows = inputs_shape[0]
        return inputs_shape, (None, self.heads, None, None), (rows, None, 2 * self.units)

    def get_config(self) -> dict[str, Any]:
        names = ("units", "heads", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}
