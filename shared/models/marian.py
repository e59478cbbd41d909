"""Marian (Junczys-Dowmunt et al. 2018), the transformer of the OPUS-MT models: layer norms after
the residuals, sinusoidal positions, and one table for the source, the target and the output.

Marian pads with its last id and ends with 0. Padding is 0 here, so the two are swapped, in the
weights and in the tokenizer.
"""

from typing import ClassVar, Literal, TypeAlias

import keras
import numpy as np
from keras import ops
from pydantic import BaseModel

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.attention import KVCache, causal_mask
from seqwright.shared.models.bart_blocks import Block
from seqwright.shared.models.blocks import embedding, freeze, tied_logits
from seqwright.shared.models.weights import Weights

Context: TypeAlias = tuple[list[KVCache], Tensor]
"""The source's keys and values for each layer of the decoder, and its mask [batch, 1, time]."""


class MarianConfig(BaseModel):
    vocab_size: int
    d_model: int
    encoder_layers: int
    decoder_layers: int
    encoder_attention_heads: int
    decoder_attention_heads: int
    encoder_ffn_dim: int
    decoder_ffn_dim: int
    pad_token_id: int
    activation_function: Literal["swish", "silu", "relu", "gelu"] = "gelu"
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: Literal[True] = True
    tie_word_embeddings: Literal[True] = True


class Marian(keras.Model):
    config_type: ClassVar[type[BaseModel]] = MarianConfig

    def __init__(self, config: MarianConfig, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        self.config, units, activation = config, config.d_model, config.activation_function
        self.tokens = embedding(config.vocab_size, units)
        self.bias = self.add_weight((config.vocab_size,), "zeros", trainable=False, name="bias")
        self.encoder = [
            Block(
                units,
                config.encoder_attention_heads,
                config.encoder_ffn_dim,
                False,
                activation,
                True,
            )
            for _ in range(config.encoder_layers)
        ]
        self.decoder = [
            Block(
                units,
                config.decoder_attention_heads,
                config.decoder_ffn_dim,
                True,
                activation,
                True,
            )
            for _ in range(config.decoder_layers)
        ]
        self.dropout = Dropout(dropout)
        freeze(self.tokens, *self.encoder[:frozen_layers])
        self.built = True

    def call(
        self, source: Tensor, previous: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        hidden, attention, _ = self._decode(previous, *self.encode(source, training), training)
        bias = ops.cast(self.bias, "float32")
        return tied_logits(hidden, self.tokens) + bias, ops.mean(attention, axis=1)

    def encode(self, source: Tensor, training: bool = False) -> tuple[list[KVCache], Context]:
        hidden, mask = self._embed(source, 0), ops.not_equal(source, 0)[:, None]
        for block in self.encoder:
            attention, is_trained = block.self_attention, training and block.trainable
            attended, _ = attention.attend(hidden, attention.key_values(hidden), mask)
            hidden = attention.norm(hidden + self.dropout(attended, training=is_trained))
            hidden = self._feed_forward(block, hidden, is_trained)
        memories = [block.cross_attention.key_values(hidden) for block in self.decoder]
        return [memory.emptied() for memory in memories], (memories, mask)

    def step(
        self, last: Tensor, caches: list[KVCache], context: Context
    ) -> tuple[Tensor, list[KVCache]]:
        hidden, _, caches = self._decode(last[:, None], caches, context)
        return tied_logits(hidden[:, 0], self.tokens) + self.bias, caches

    def load_checkpoint(self, weights: Weights) -> None:
        weights.strip_prefix("model.")
        order, pad = np.arange(self.config.vocab_size), self.config.pad_token_id
        order[[0, pad]] = pad, 0
        copies = [
            f"{name}.weight"
            for name in ("shared", "encoder.embed_tokens", "decoder.embed_tokens", "lm_head")
        ]
        table = next((name for name in copies if name in weights), copies[0])
        weights.assign(self.tokens.embeddings, weights.take(table)[order], table)
        if "final_logits_bias" in weights:
            weights.assign(
                self.bias, weights.take("final_logits_bias")[0, order], "final_logits_bias"
            )
        for side in ("encoder", "decoder"):
            for depth, block in enumerate(getattr(self, side)):
                weights.load(block.weight_map(f"{side}.layers.{depth}"))
        weights.ignore(r"shared\.|lm_head\.|(en|de)coder\.embed_(tokens|positions)\.")

    def _embed(self, ids: Tensor, first_position: Tensor) -> Tensor:
        units = self.config.d_model
        positions = ops.cast(first_position + ops.arange(ops.shape(ids)[1]), "float32")
        angles = positions[:, None] * (10_000 ** -(np.arange(0, units, 2) / units)).astype(
            "float32"
        )
        vectors = self.tokens(ids) * (units**0.5 if self.config.scale_embedding else 1.0)
        return vectors + ops.cast(
            ops.concatenate([ops.sin(angles), ops.cos(angles)], 1), vectors.dtype
        )

    def _feed_forward(self, block: Block, hidden: Tensor, training: bool) -> Tensor:
        outputs = block.feed_out(block.feed_in(hidden))
        return block.feed_norm(hidden + self.dropout(outputs, training=training))

    def _decode(
        self, ids: Tensor, caches: list[KVCache], context: Context, training: bool = False
    ) -> tuple[Tensor, Tensor, list[KVCache]]:
        """The hidden states, the last layer's cross-attention weights, and the extended caches."""
        (memories, source_mask), steps, extended = context, ops.shape(ids)[1], []
        hidden, mask = (
            self._embed(ids, caches[0].length),
            causal_mask(steps, caches[0].length + steps),
        )
        for block, cache, memory in zip(self.decoder, caches, memories, strict=True):
            own, cross = block.self_attention, block.cross_attention
            extended.append(cache.extend(own.key_values(hidden)))
            attended, _ = own.attend(hidden, extended[-1], mask)
            hidden = own.norm(hidden + self.dropout(attended, training=training))
            attended, attention = cross.attend_by_beams(hidden, memory, source_mask)
            hidden = cross.norm(hidden + self.dropout(attended, training=training))
            hidden = self._feed_forward(block, hidden, training)
        return hidden, attention, extended
