"""A recurrent decoder that looks back at an encoded input through attention."""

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
    """Reads the output so far, asks the memory what comes next, and scores each token.

    Attention follows the recurrence and does not feed back into it (Luong et al. 2015). Training
    can then attend for all positions at once, and the same `call` serves a search step by step.

    Args:
        attention_units: with 0 there is no attention, and each step gets the same summary of the
            memory (Cho et al. 2014).
    """

    def __init__(
        self,
        vocabulary: int,
        units: int,
        attention_units: int,
        cell: str = "lstm",
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary, self.units, self.attention_units = vocabulary, units, attention_units
        self.cell, self.dropout = cell, dropout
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

    def initial_state(self, memory: Tensor, lengths: Tensor) -> Tensor:
        """The state before the first token: a summary of the memory."""
        return self.bridge(self.summarise(memory, lengths)[0])

    def call(
        self,
        tokens: Tensor,
        memory: Tensor,
        lengths: Tensor,
        state: Tensor = None,
        training: bool = False,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of what follows each of `tokens` [batch, steps, vocabulary], the attention
        [batch, steps, time] over `memory` [batch, time, features], and the next state.

        In a beam search, several rows of `tokens` in turn share one row of `memory`, and the
        attention is [inputs, beams * steps, time].
        """
        if state is None:
            state = self.initial_state(memory, lengths)
        steps = ops.sum(ops.ones_like(tokens), axis=1)
        hidden, state = self.recurrent(self.embed(tokens), steps, state, training=training)
        queries = ops.reshape(hidden, (ops.shape(memory)[0], -1, self.units))
        if self.attention:
            context, attention = self.attention(queries, memory, lengths)
        else:
            each_query = ops.ones_like(queries[:, :, :1])
            context, attention = (x[:, None] * each_query for x in self.summarise(memory, lengths))
        context = ops.reshape(context, (*ops.shape(hidden)[:2], memory.shape[-1]))
        combined = self.combine(ops.concatenate([hidden, context], axis=-1))
        return self.classify(self.drop(combined, training=training)), attention, state

    def step(self, last: Tensor, state: Tensor, context: Any) -> tuple[Tensor, Tensor]:
        """One step of a search. `context` is the memory and its lengths."""
        logits, _, state = self(last[:, None], *context, state)
        return logits[:, 0], state

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary", "units", "attention_units", "cell", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}
