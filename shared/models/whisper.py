"""Whisper (Radford et al. 2023): an encoder over 30 seconds of log-mel features, and a decoder."""

from typing import ClassVar, Literal

import keras
import librosa
import numpy as np
from keras import ops
from pydantic import BaseModel

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.attention import (
    KVCache,
    causal_mask,
)
from seqwright.shared.models.bart_blocks import EPSILON, Block
from seqwright.shared.models.blocks import built, embedding, freeze, layer_norm, tied_logits
from seqwright.shared.models.protocols import TranscriberTokens
from seqwright.shared.models.weights import CONV1D, EMBEDDING, NORM, Weights

SAMPLES, N_FFT, HOP = 480_000, 400, 160


class WhisperConfig(BaseModel):
    """With the fields of generation_config.json."""

    vocab_size: int
    d_model: int
    num_mel_bins: int
    encoder_layers: int
    decoder_layers: int
    encoder_attention_heads: int
    decoder_attention_heads: int
    encoder_ffn_dim: int
    decoder_ffn_dim: int
    max_target_positions: int
    max_source_positions: Literal[1500] = 1500
    activation_function: Literal["gelu"] = "gelu"
    scale_embedding: Literal[False] = False
    sampling_rate: Literal[16_000] = 16_000

    decoder_start_token_id: int
    eos_token_id: int
    no_timestamps_token_id: int
    lang_to_id: dict[str, int] = {}
    task_to_id: dict[str, int] = {}
    suppress_tokens: list[int] | None = None
    begin_suppress_tokens: list[int] | None = None
    alignment_heads: list[tuple[int, int]] | None = None


class Whisper(keras.Model):
    config_type: ClassVar[type[BaseModel]] = WhisperConfig
    window, stride = SAMPLES, 2 * HOP

    def __init__(self, config: WhisperConfig, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        self.config, self.max_length, units = config, config.max_target_positions, config.d_model
        self.special = _special_tokens(config)
        self.convolutions = [
            built(keras.layers.Conv1D(units, 3, strides, activation="gelu"), width)
            for width, strides in ((config.num_mel_bins, 1), (units, 2))
        ]
        self.frame_positions = embedding(config.max_source_positions, units)
        self.encoder = [
            Block(units, config.encoder_attention_heads, config.encoder_ffn_dim, False)
            for _ in range(config.encoder_layers)
        ]
        self.tokens = embedding(config.vocab_size, units)
        self.positions = embedding(self.max_length, units)
        self.decoder = [
            Block(units, config.decoder_attention_heads, config.decoder_ffn_dim, True)
            for _ in range(config.decoder_layers)
        ]
        self.encoder_norm, self.decoder_norm = (layer_norm(units, EPSILON) for _ in range(2))
        self.dropout = Dropout(dropout)
        freeze(*self.convolutions, self.frame_positions, self.tokens, self.positions)
        freeze(*self.encoder[:frozen_layers], self.encoder_norm)
        self._mel_bank = librosa.filters.mel(sr=16_000, n_fft=N_FFT, n_mels=config.num_mel_bins).T
        self.built = True

    def log_mel(self, audio: Tensor) -> Tensor:
        """[batch, up to `window` samples], padded with zeros, to [batch, 3000, bands]."""
        audio = ops.pad(audio, [[0, 0], [0, SAMPLES - ops.shape(audio)[1]]])
        place = np.arange(N_FFT // 2, dtype="int32")
        before, after = (
            ops.take(audio, x, axis=1) for x in (N_FFT // 2 - place, SAMPLES - 2 - place)
        )
        mirrored = ops.reshape(ops.concatenate([before, audio, after], 1), (-1, SAMPLES + N_FFT))
        frames = ops.extract_sequences(mirrored, N_FFT, HOP)[:, :-1]
        real, imaginary = ops.rfft(frames * np.hanning(N_FFT + 1)[:-1].astype("float32"))
        power = ops.matmul(real * real + imaginary * imaginary, self._mel_bank)
        levels = ops.log(ops.maximum(power, 1e-10)) / float(np.log(10))
        return (ops.maximum(levels, ops.max(levels, axis=(1, 2), keepdims=True) - 8) + 4) / 4

    def encode(self, audio: Tensor, training: bool = False) -> Tensor:
        """To [batch, 1500, units]. The padding is heard as silence, as in training."""
        hidden = self.log_mel(audio)
        for convolve in self.convolutions:
            hidden = convolve(ops.pad(hidden, [[0, 0], [1, 1], [0, 0]]))
        hidden += ops.cast(self.frame_positions.embeddings, hidden.dtype)
        for block in self.encoder:
            attention, is_trained = block.self_attention, training and block.trainable
            x = attention.norm(hidden)
            hidden += self.dropout(
                attention.attend(x, attention.key_values(x))[0], training=is_trained
            )
            hidden += self.dropout(block.feed_forward(hidden), training=is_trained)
        return self.encoder_norm(hidden)

    def memories(self, encoded: Tensor) -> list[KVCache]:
        return [block.cross_attention.key_values(encoded) for block in self.decoder]

    def decode(
        self, ids: Tensor, caches: list[KVCache], memories: list[KVCache], training: bool = False
    ) -> tuple[Tensor, Tensor, list[KVCache]]:
        steps, attentions, extended = ops.shape(ids)[1], [], []
        positions = ops.arange(caches[0].length + steps)
        hidden = self.tokens(ids) + self.positions(positions[-steps:])
        mask = causal_mask(steps, ops.size(positions))
        for block, cache, memory in zip(self.decoder, caches, memories, strict=True):
            x = block.self_attention.norm(hidden)
            extended.append(cache.extend(block.self_attention.key_values(x)))
            attended, _ = block.self_attention.attend(x, extended[-1], mask)
            hidden += self.dropout(attended, training=training)
            x = block.cross_attention.norm(hidden)
            attended, weights = block.cross_attention.attend_by_beams(x, memory)
            attentions.append(weights)
            hidden += self.dropout(attended, training=training)
            hidden += self.dropout(block.feed_forward(hidden), training=training)
        following = ops.stack([attentions[layer][:, head] for layer, head in self._following()], 1)
        return self.decoder_norm(hidden), following, extended

    def logits(self, hidden: Tensor) -> Tensor:
        return tied_logits(hidden, self.tokens)

    def load_checkpoint(self, weights: Weights) -> None:
        weights.strip_prefix("model.")
        for number, convolve in enumerate(self.convolutions, start=1):
            weights.load([(convolve, f"encoder.conv{number}", CONV1D)])
        weights.load([(self.frame_positions, "encoder.embed_positions", EMBEDDING)])
        weights.load([(self.tokens, "decoder.embed_tokens", EMBEDDING)])
        weights.load([(self.positions, "decoder.embed_positions", EMBEDDING)])
        for side in ("encoder", "decoder"):
            weights.load([(getattr(self, f"{side}_norm"), f"{side}.layer_norm", NORM)])
            for depth, block in enumerate(getattr(self, side)):
                weights.load(block.weight_map(f"{side}.layers.{depth}"))
        weights.ignore(r"proj_out\.")  # a copy of the embeddings

    def _following(self) -> list[tuple[int, int]]:
        """The heads that follow the speech. If the checkpoint names none, the upper half."""
        layers, heads = len(self.decoder), self.config.decoder_attention_heads
        named = [pair for pair in self.config.alignment_heads or () if pair[0] < layers]
        return named or [(i, head) for i in range(layers // 2, layers) for head in range(heads)]


def _special_tokens(config: WhisperConfig) -> TranscriberTokens:
    no_timestamps = config.no_timestamps_token_id
    return TranscriberTokens(
        start=config.decoder_start_token_id,
        end=config.eos_token_id,
        previous=no_timestamps - 2,
        no_speech=no_timestamps - 1,
        languages={name.strip("<|>"): id for name, id in config.lang_to_id.items()},
        task=[config.task_to_id["transcribe"], no_timestamps]
        if config.lang_to_id
        else [no_timestamps],
        never=[*(config.suppress_tokens or ()), *range(config.eos_token_id + 1, config.vocab_size)],
        never_first=config.begin_suppress_tokens or [],
    )
