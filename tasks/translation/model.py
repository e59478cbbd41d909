"""Two `Translator`s: a transformer, and a recurrent encoder and decoder."""

from typing import Any

import keras
from keras import ops
from keras.initializers import RandomNormal

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import (
    AttentionDecoder,
    Dropout,
    SequenceEncoder,
    TransformerBlock,
    TransformerDecoderBlock,
)
from seqwright.shared.layers.attention import KVCache
from seqwright.shared.layers.sequences import lengths_of
from seqwright.tasks.translation.config import TranslationModel


class Transformer(keras.Model):
    """Source, target and output embeddings are tied (Press and Wolf 2017)."""

    def __init__(self, config: TranslationModel, vocab_size: int) -> None:
        import keras_hub  # slow to import, and only transformers need it

        super().__init__()
        units, heads, dropout = config.units, config.heads, config.dropout
        self.units = units
        self.table = keras.layers.ReversibleEmbedding(
            vocab_size, units, embeddings_initializer=RandomNormal(0, units**-0.5)
        )
        self.positions = keras_hub.layers.SinePositionEncoding()
        self.drop = Dropout(dropout)
        self.encoder = [
            TransformerBlock(units, heads, dropout=dropout) for _ in range(config.encoder_layers)
        ]
        self.encoder_norm = keras.layers.LayerNormalization(epsilon=1e-5)
        self.decoder = [
            TransformerDecoderBlock(units, heads, dropout) for _ in range(config.decoder_layers)
        ]
        self.decoder_norm = keras.layers.LayerNormalization(epsilon=1e-5)

        self.table.build()
        for layer in (*self.encoder, self.encoder_norm, *self.decoder, self.decoder_norm):
            layer.build((None, None, units))
        self.built = True

    def call(
        self, source: Tensor, previous: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        memories, lengths = self._encode(source, training)
        hidden = self._embed(previous, 0, training)
        for block, memory in zip(self.decoder, memories, strict=True):
            hidden, attention, _ = block(hidden, memory, lengths, training=training)
        return self._logits(hidden), ops.mean(attention, axis=1)

    def encode(self, source: Tensor) -> tuple[list[KVCache], Any]:
        memories, lengths = self._encode(source)
        return [memory.emptied() for memory in memories], (memories, lengths)

    def step(
        self, last: Tensor, caches: list[KVCache], context: Any
    ) -> tuple[Tensor, list[KVCache]]:
        memories, lengths = context
        hidden, updated = self._embed(last[:, None], caches[0].length), []
        for block, memory, cache in zip(self.decoder, memories, caches, strict=True):
            hidden, _, cache = block(hidden, memory, lengths, cache)
            updated.append(cache)
        return self._logits(hidden[:, 0]), updated

    def _encode(self, source: Tensor, training: bool = False) -> tuple[list[KVCache], Tensor]:
        """The cross-attention keys and values for each decoder layer, and the source lengths."""
        hidden, lengths = self._embed(source, 0, training), lengths_of(source)
        for block in self.encoder:
            hidden, _ = block(hidden, lengths, training=training)
        encoded = self.encoder_norm(hidden)
        return [block.key_values(encoded) for block in self.decoder], lengths

    def _embed(self, ids: Tensor, first_position: Tensor, training: bool = False) -> Tensor:
        vectors = self.table(ids) * self.units**0.5
        vectors += self.positions(vectors, start_index=first_position)
        return self.drop(vectors, training=training)

    def _logits(self, hidden: Tensor) -> Tensor:
        return self.table(self.decoder_norm(hidden), reverse=True)


class RecurrentTranslator(keras.Model):
    def __init__(self, config: TranslationModel, vocab_size: int) -> None:
        super().__init__()
        cell, units, dropout = config.architecture, config.units, config.dropout
        self.embed = keras.layers.Embedding(vocab_size, units, RandomNormal(0, 0.3))
        self.drop = Dropout(dropout)
        self.encoder = SequenceEncoder(cell, units, config.encoder_layers, dropout=dropout)
        self.decoder = AttentionDecoder(vocab_size, units, config.attention_units, cell, dropout)

        self.embed.build()
        self.encoder.build((None, None, units))
        self.decoder.build((None, None), (None, None, self.encoder.width))
        self.built = True

    def call(
        self, source: Tensor, previous: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        return self.decoder(previous, *self._encode(source, training), training=training)[:2]

    def encode(self, source: Tensor) -> tuple[Tensor, Any]:
        context = self._encode(source)
        return self.decoder.initial_state(*context), context

    def step(self, last: Tensor, state: Tensor, context: Any) -> tuple[Tensor, Tensor]:
        return self.decoder.step(last, state, context)

    def _encode(self, source: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        vectors, lengths = self.drop(self.embed(source), training=training), lengths_of(source)
        return self.encoder(vectors, lengths, training=training), lengths


def make_translator(config: TranslationModel, vocab_size: int) -> keras.Model:
    kind = Transformer if config.architecture == "transformer" else RecurrentTranslator
    return kind(config, vocab_size)
