"""A recurrent decoder with attention over an encoder's outputs."""

from typing import Any

import keras
from keras import ops

from seqwright.shared.layers.attention import AdditiveAttention
from seqwright.shared.layers.dropout import Dropout
from seqwright.shared.layers.pooling import Pooling
from seqwright.shared.layers.recurrent import Recurrent
from seqwright.shared.layers.sequences import Shape, Tensor


@keras.saving.register_keras_serializable("seqwright")
class AttentionDecoder(keras.layers.Layer):
    """Embeds the target tokens, runs a recurrent layer, attends, and scores each next token.

    Attention follows the recurrence, without input feeding (Luong et al. 2015). Training can
    therefore attend for all steps at once, and a search can make the same call one step at a time.

    Args:
        vocabulary: Number of target tokens.
        units: Size of the embeddings and of the hidden state.
        attention_units: Size of the additive attention. With 0, every step gets the max-pooled
            memory instead (Cho et al. 2014).
        cell: "rnn", "gru" or "lstm".
        dropout: Dropout rate before the output layer.
        mask_zero: Whether token 0 is padding. The logits then carry a Keras mask for the loss.

    Call arguments:
        tokens: The target so far, as ids [batch, steps].
        memory: The encoder's outputs, [batch, time, features].
        lengths: [batch]. By default, the Keras mask of `memory` marks its padding.
        state: The state that the previous call returned. By default, `initial_state`.

    Returns:
        The logits [batch, steps, vocabulary], the attention weights [batch, steps, time] and the
        next state. In a beam search, `tokens` has `beams` consecutive rows for each row of
        `memory`, and the weights are [sources, beams * steps, time].

    Example:
        >>> decoder = AttentionDecoder(vocabulary=10, units=16, attention_units=8)
        >>> logits, weights, state = decoder(np.array([[1, 4, 2]]), np.ones((1, 5, 8)))
        >>> logits.shape, weights.shape
        (TensorShape([1, 3, 10]), TensorShape([1, 3, 5]))
    """

    def __init__(
        self,
        vocabulary: int,
        units: int,
        attention_units: int,
        cell: str = "lstm",
        dropout: float = 0.0,
        mask_zero: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary, self.units, self.attention_units = vocabulary, units, attention_units
        self.cell, self.dropout, self.mask_zero = cell, dropout, mask_zero
        policy = self.dtype_policy
        self.embed = keras.layers.Embedding(
            vocabulary, units, keras.initializers.RandomNormal(0, 0.5), dtype=policy
        )
        self.recurrent = Recurrent(cell, units, dtype=policy)
        self.summarise = Pooling("max", dtype=policy)
        self.bridge = keras.layers.Dense(self.recurrent.state_size, "tanh", dtype=policy)
        self.attention = (
            AdditiveAttention(attention_units, dtype=policy) if attention_units else None
        )
        self.combine = keras.layers.Dense(units, "tanh", dtype=policy)
        self.drop = Dropout(dropout, dtype=policy)
        self.classify = keras.layers.Dense(vocabulary, dtype=policy)

    def build(self, tokens_shape: Shape, memory_shape: Shape) -> None:
        hidden_shape = (None, None, self.units)
        self.embed.build()
        self.recurrent.build(hidden_shape)
        self.bridge.build((None, memory_shape[-1]))
        if self.attention:
            self.attention.build(hidden_shape, memory_shape)
        self.combine.build((None, None, self.units + memory_shape[-1]))
        self.classify.build(hidden_shape)

    def initial_state(self, memory: Tensor, lengths: Tensor = None, mask: Tensor = None) -> Tensor:
        """The state before the first token, projected from the max-pooled memory."""
        return self.bridge(self.summarise(memory, lengths, mask=mask)[0])

    def call(
        self,
        tokens: Tensor,
        memory: Tensor,
        lengths: Tensor = None,
        state: Tensor = None,
        training: bool = False,
        tokens_mask: Tensor = None,
        memory_mask: Tensor = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        if state is None:
            state = self.initial_state(memory, lengths, memory_mask)
        mask = self.compute_mask(tokens, tokens_mask)
        hidden, state = self.recurrent(
            self.embed(tokens), state=state, training=training, mask=mask
        )
        query = ops.reshape(hidden, (ops.shape(memory)[0], -1, self.units))
        if self.attention:
            context, weights = self.attention(query, memory, lengths, memory_mask=memory_mask)
        else:
            pooled = self.summarise(memory, lengths, mask=memory_mask)
            context, weights = (x[:, None] * ops.ones_like(query[:, :, :1]) for x in pooled)
        context = ops.reshape(context, (*ops.shape(hidden)[:2], memory.shape[-1]))
        combined = self.combine(ops.concatenate([hidden, context], axis=-1))
        return self.classify(self.drop(combined, training=training)), weights, state

    def step(self, last: Tensor, state: Tensor, context: Any) -> tuple[Tensor, Tensor]:
        """One step of a search, from the `last` tokens [batch]. `context` is (memory, lengths)."""
        logits, _, state = self(last[:, None], *context, state)
        return logits[:, 0], state

    def compute_mask(self, tokens: Tensor, previous_mask: Tensor) -> Tensor:
        return ops.not_equal(tokens, 0) if self.mask_zero else previous_mask

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary", "units", "attention_units", "cell", "dropout", "mask_zero")
        return super().get_config() | {name: getattr(self, name) for name in names}
