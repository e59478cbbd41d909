"""BERT and its relatives, on keras-hub's backbones, for texts of any length."""

from collections.abc import Callable
from typing import Any

import keras
import keras_hub
import tensorflow as tf
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.sequences import length_mask, lengths_of
from seqwright.shared.pretrained.encoder_spec import XLM_R_FIRST_POSITION, EncoderSpec
from seqwright.shared.pretrained.packed import Packing, encode_packed
from seqwright.shared.pretrained.weights import Weights

PIECES_AT_ONCE = 4096
"""How many an export puts through the network together. This bounds its memory."""

LAYER_PARTS = (
    *("query", "key", "value", "attention_output", "self_attention_layer_norm"),
    *("feedforward_intermediate_dense", "feedforward_output_dense", "feedforward_layer_norm"),
)
"""The sublayers of keras-hub's TransformerEncoder."""
_BERT_PARTS = (
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT_PARTS = (
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin"),
    *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
HEADS = r"(cls|lm_head|vocab_\w+|qa_outputs|pooler|pre_classifier|classifier)\."
"""The weights of pretraining's heads and of other tasks'."""

Head = Callable[[Tensor], Tensor]


class PretrainedEncoder(keras.layers.Layer):
    """Reads `pieces` [batch, time]: a tokenizer's ids plus 1, so that 0 can be the padding.

    A row that exceeds the model's positions is read in windows that overlap by a quarter.

    BERT runs on DistilBERT's backbone, since keras-hub's BertBackbone approximates GELU and so
    misses the checkpoint's logits. On one text the two differ only by a segment's vector, which
    `load` adds to those of the positions.

    Args:
        ends: the ids that open and close each window.
        frozen: the lower layers that training leaves alone, as it does the embeddings.
    """

    def __init__(
        self, spec: EncoderSpec, ends: tuple[int, int], frozen: int, dropout: float
    ) -> None:
        super().__init__()
        self.spec, self.ends = spec, ends
        self.size = spec.positions - 2
        self.overlap = self.size // 4
        self.hop = self.size - self.overlap
        models = keras_hub.models
        backbone = (
            models.XLMRobertaBackbone if spec.kind == "xlm-roberta" else models.DistilBertBackbone
        )
        self.backbone = backbone(
            spec.pieces, spec.layers, spec.heads, spec.units, spec.feed_units, 0.0, spec.positions
        )
        self.drop = Dropout(dropout)  # between the layers; the backbone's own is slow on a CPU
        lowest = self.backbone.embeddings, self.backbone.embeddings_layer_norm
        for layer in (*lowest, *self.backbone.transformer_layers[:frozen]):
            layer.trainable = False
        self.built = True

    def per_text(self, pieces: Tensor, head: Head, training: bool = False) -> Tensor:
        """[batch, outputs]: what `head` makes of each window's first vector, weighted by length."""
        outputs, lengths = self._read(
            pieces, lambda hidden: head(hidden[:, 0]), training, first_only=True
        )
        shares = ops.cast(ops.maximum(lengths, 0), outputs.dtype)[:, :, None] + 1e-9
        return ops.sum(outputs * shares, axis=1) / ops.sum(shares, axis=1)

    def per_piece(self, pieces: Tensor, head: Head, training: bool = False) -> Tensor:
        """[batch, time, outputs]: each from the window in which the piece has the most context."""
        outputs, lengths = self._read(pieces, lambda hidden: head(hidden[:, 1:-1]), training)
        batch, windows, width, size = ops.shape(outputs)
        position = ops.arange(ops.shape(pieces)[1])[None, :]
        last = ops.maximum(lengths_of(lengths) - 1, 0)[:, None]
        window = ops.minimum(ops.maximum(position - self.overlap // 2, 0) // self.hop, last)
        place = window * width + ops.minimum(position - window * self.hop, width - 1)
        return tf.gather(ops.reshape(outputs, (batch, windows * width, size)), place, batch_dims=1)

    def call(
        self, ids: Tensor, lengths: Tensor, training: bool = False, first_only: bool = False
    ) -> Tensor:
        """The backbone, on the tokenizer's own ids with their special ones: [rows, time, units].

        With `first_only`, all positions but the first may be left out.
        """
        backbone, real = self.backbone, length_mask(lengths, ids)
        hidden = backbone.embeddings_layer_norm(backbone.embeddings(ids))
        if training:
            for layer in backbone.transformer_layers:
                hidden = layer(self.drop(hidden, training=layer.trainable), padding_mask=real)
            return hidden
        *lower, top = backbone.transformer_layers
        packing = Packing(real)
        tokens = packing.pack(hidden)
        for layer in lower:
            tokens = encode_packed(layer, tokens, packing)
        tokens = encode_packed(top, tokens, packing, first_only)
        return tokens[:, None] if first_only else packing.unpack(tokens)

    def load(self, weights: Weights) -> None:
        kind, tables = self.spec.kind, self.backbone.embeddings
        weights.fill(tables.token_embedding.weights, "embeddings.word_embeddings")
        weights.fill(self.backbone.embeddings_layer_norm.weights, "embeddings.LayerNorm")
        name = "embeddings.position_embeddings.weight"
        positions = weights.take(name)[XLM_R_FIRST_POSITION * (kind == "xlm-roberta") :]
        if kind != "distilbert":
            positions = positions + weights.take("embeddings.token_type_embeddings.weight")[0]
        weights.assign(tables.position_embedding.weights[0], positions, name)
        weights.leave("embeddings.(position|token_type)_ids")  # counters that old versions saved

        stack, parts = "encoder", _BERT_PARTS
        if kind == "distilbert":
            stack, parts = "transformer", _DISTILBERT_PARTS
        for depth, layer in enumerate(self.backbone.transformer_layers):
            modules = dict(zip(LAYER_PARTS, parts, strict=True))
            weights.fill_parts(layer, modules, f"{stack}.layer.{depth}.")

    def _read(
        self, pieces: Tensor, head: Head, training: bool, first_only: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The head's outputs [batch, windows, ...], and the pieces in each window."""
        batch, time = ops.shape(pieces)
        width = ops.minimum(time, self.size)
        starts = ops.arange(1 + (time - width + self.hop - 1) // self.hop) * self.hop
        left = lengths_of(pieces)[:, None] - starts[None, :]
        is_needed = (left > self.overlap) | ops.equal(starts, 0)  # else the one before has it all
        lengths = ops.where(is_needed, ops.minimum(left, width), 0)

        columns = starts[:, None] + ops.arange(width)[None, :]
        ids = ops.take(ops.pad(pieces, [[0, 0], [0, width]]), columns, axis=1) - 1
        ids = ops.pad(ops.reshape(ops.maximum(ids, 0), (-1, width)), [[0, 0], [1, 1]])
        closed, position = ops.reshape(lengths, (-1,)) + 2, ops.arange(width + 2)[None, :]
        ids = ops.where(ops.equal(position, closed[:, None] - 1), self.ends[1], ids)
        ids = ops.where(ops.equal(position, 0), self.ends[0], ids)

        def read(rows: slice) -> Tensor:
            return head(self(ids[rows], closed[rows], training=training, first_only=first_only))

        outputs = read(slice(None)) if training else _in_groups(read, *ops.shape(ids))
        return ops.reshape(outputs, (batch, ops.size(starts), *ops.shape(outputs)[1:])), lengths


def _in_groups(read: Callable[[slice], Tensor], rows: Tensor, width: Tensor) -> Tensor:
    step = tf.maximum(PIECES_AT_ONCE // width, 1)

    shapes = []

    def next_group(done: Tensor, outputs: Any) -> Any:
        group = read(slice(done * step, (done + 1) * step))
        shapes.append([*[None] * (group.shape.rank - 1), group.shape[-1]])
        return done + 1, outputs.write(done, group)

    groups = tf.maximum((rows + step - 1) // step, 1)
    outputs = tf.TensorArray(tf.float32, groups, infer_shape=False)
    _, outputs = tf.while_loop(
        lambda done, _: done < groups, next_group, (0, outputs), parallel_iterations=1
    )
    return tf.ensure_shape(outputs.concat(), shapes[0])
