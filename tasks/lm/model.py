"""The language model: token embeddings, a causal encoder and next-token logits."""

from collections.abc import Sequence

import keras
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout, HierarchicalSoftmax, SampledSoftmax, SequenceEncoder
from seqwright.shared.layers.sequences import Shape
from seqwright.tasks.lm.config import LmModel

State = Sequence[Tensor]


class FeedForward(keras.layers.Layer):
    """An MLP over the last `context` embeddings, concatenated (Bengio et al. 2003).

    Its state is those embeddings, so it can stand in for a `SequenceEncoder`.
    """

    def __init__(self, context: int, units: int, layers: int) -> None:
        super().__init__()
        self.context, self.width = context, units
        self.stack = [keras.layers.Dense(units, "relu") for _ in range(layers)]

    def build(self, inputs_shape: Shape) -> None:
        self.features = inputs_shape[-1]
        for depth, layer in enumerate(self.stack):
            layer.build((None, self.width if depth else self.context * self.features))

    def initial_state(self, batch: Tensor) -> State:
        return [ops.zeros((batch, self.context - 1, self.features))]

    def call(
        self, inputs: Tensor, lengths: Tensor, state: State, training: bool = False
    ) -> tuple[Tensor, State]:
        time, joined = ops.shape(inputs)[1], ops.concatenate([state[0], inputs], axis=1)
        hidden = ops.concatenate([joined[:, i : i + time] for i in range(self.context)], axis=-1)
        for layer in self.stack:
            hidden = layer(hidden)
        return hidden, [joined[:, 1 - self.context :]]


class LanguageModel(keras.Model):
    """A causal language model. Token `counts` build the Huffman tree of a hierarchical softmax."""

    def __init__(self, config: LmModel, vocab_size: int, counts: Sequence[int] = ()) -> None:
        super().__init__()
        self.tied, width = config.tied, config.embedding_size
        self.init_stddev = 0.1 if config.tied else 0.5
        self.embed = keras.layers.Embedding(
            vocab_size, width, keras.initializers.RandomNormal(0, self.init_stddev)
        )
        self.drop = Dropout(config.dropout)
        self.drop_inputs = Dropout(config.input_dropout)
        if config.encoder == "feedforward":
            self.encoder = FeedForward(config.context, config.units, config.layers)
        else:
            self.encoder = SequenceEncoder.from_settings(config)
        self.tree = HierarchicalSoftmax(counts) if config.softmax == "hierarchical" else None
        self.sampled = SampledSoftmax(config.sampled) if config.softmax == "sampled" else None
        # With weight tying, this projects to the embedding size (Press and Wolf 2017).
        self.project = keras.layers.Dense(
            width if config.tied or self.tree else vocab_size, use_bias=bool(self.tree)
        )
        if self.tree:
            self.tree.build((None, None, width))
        else:
            self.bias = self.add_weight((vocab_size,), "zeros", name="bias")

        self.embed.build()
        self.encoder.build((None, None, width))
        self.project.build((None, None, self.encoder.width))
        self.built = True

    def call(self, ids: Tensor, state: State, training: bool = False) -> tuple[Tensor, State]:
        """Ids [batch, time] to next-token logits [batch, time, vocabulary] and the new state."""
        return self.from_embeddings(self.embed(ids), state, training)

    def from_embeddings(
        self, embeddings: Tensor, state: State, training: bool = False
    ) -> tuple[Tensor, State]:
        hidden, state = self._encode(embeddings, state, training)
        return self._logits(hidden), state

    def training_loss(self, ids: Tensor, targets: Tensor, state: State) -> tuple[Tensor, State]:
        """[batch, time]: the cross-entropy of each of `targets`; if sampled, an estimate."""
        hidden, state = self._encode(self.embed(ids), state, training=True)
        if self.tree:
            log_probs = self.tree.log_probs_of(targets, self.project(hidden)[:, :, None])
            return -log_probs[:, :, 0], state
        if not self.sampled:
            logits = self._logits(hidden)
            return ops.sparse_categorical_crossentropy(targets, logits, from_logits=True), state
        table = ops.copy(self.embed.embeddings) if self.tied else ops.transpose(self.project.kernel)
        hidden = self.project(hidden) if self.tied else hidden
        return self.sampled(hidden, targets, table, ops.copy(self.bias)), state

    def _encode(self, embeddings: Tensor, state: State, training: bool) -> tuple[Tensor, State]:
        # The encoder is causal and padding is on the right, so no mask is needed.
        lengths = ops.sum(ops.ones_like(embeddings[:, :, 0], "int32"), axis=1)
        embeddings = self.drop_inputs(embeddings, training=training)
        hidden, state = self.encoder(embeddings, lengths, state, training=training)
        return self.drop(hidden, training=training), state

    def _logits(self, hidden: Tensor) -> Tensor:
        logits = self.project(hidden)
        if self.tree:
            return self.tree(logits)
        if self.tied:
            table = ops.cast(self.embed.embeddings, logits.dtype)
            logits = ops.einsum("btu,vu->btv", logits, table)
        return ops.cast(logits, "float32") + ops.cast(self.bias, "float32")
