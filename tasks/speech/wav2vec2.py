"""wav2vec 2.0 (Baevski et al. 2020): convolutions over the raw waveform, then a transformer.

Every mean and variance leaves the padding out, so a clip's answer is the same in any batch.
"""

import keras
import keras_hub
import numpy as np
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.sequences import length_mask
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.encoder import LAYER_PARTS
from seqwright.shared.pretrained.packed import Packing, encode_packed
from seqwright.shared.pretrained.weights import Weights
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.records import Wav2Vec2Spec
from seqwright.tasks.speech.vocabularies import head_symbols

_EPSILON = 1e-5
_PARTS = (
    *(
        "attention.q_proj",
        "attention.k_proj",
        "attention.v_proj",
        "attention.out_proj",
        "layer_norm",
    ),
    *("feed_forward.intermediate_dense", "feed_forward.output_dense", "final_layer_norm"),
)


class FrontEnd(keras.layers.Layer):
    """From samples to a vector for every 20 ms that knows its surroundings. It is never trained."""

    def __init__(self, spec: Wav2Vec2Spec) -> None:
        super().__init__(dtype="float32", trainable=False)
        self.spec, self.convolutions, self.norms, channels = spec, [], [], 1
        for depth, (filters, size, stride) in enumerate(spec.convolutions):
            convolution = keras.layers.Conv1D(
                filters, size, stride, use_bias=spec.convolution_bias, dtype="float32"
            )
            self.convolutions.append(_built(convolution, channels))
            if depth == 0 or spec.norm_each_convolution:
                self.norms.append(_norm(filters))
            channels = filters
        self.projection_norm = _norm(channels)
        self.project = _built(keras.layers.Dense(spec.units, dtype="float32"), channels)
        # Keras's grouped convolution asks for XLA, which an export may not, so these are apart.
        width = spec.units // spec.position_groups
        self.positions = [
            _built(keras.layers.Conv1D(width, spec.position_size, dtype="float32"), width)
            for _ in range(spec.position_groups)
        ]
        self.built = True

    def call(self, audio: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        spec, hidden = self.spec, audio[:, :, None]
        if spec.normalise_input:
            hidden = _standardised(hidden, lengths, 1e-7)
        for depth, (convolve, (_, size, stride)) in enumerate(
            zip(self.convolutions, spec.convolutions, strict=True)
        ):
            hidden, lengths = convolve(hidden), ops.maximum((lengths - size) // stride + 1, 0)
            if spec.norm_each_convolution:
                hidden = self.norms[depth](hidden)
            elif (
                depth == 0
            ):  # each filter over time, where a layer norm takes each time over filters
                hidden = (
                    _standardised(hidden, lengths, _EPSILON) * self.norms[0].gamma
                    + self.norms[0].beta
                )
            hidden = ops.gelu(hidden, approximate=False)

        hidden = self.project(self.projection_norm(hidden))
        hidden = ops.where(length_mask(lengths, hidden)[:, :, None], hidden, 0.0)
        around = ops.pad(
            hidden, [[0, 0], [spec.position_size // 2, (spec.position_size - 1) // 2], [0, 0]]
        )
        groups = zip(self.positions, ops.split(around, spec.position_groups, axis=2), strict=True)
        positions = ops.concatenate([convolve(group) for convolve, group in groups], axis=2)
        return hidden + ops.gelu(positions, approximate=False), lengths

    def load(self, weights: Weights) -> None:
        for depth, convolution in enumerate(self.convolutions):
            weights.fill(convolution.weights, f"feature_extractor.conv_layers.{depth}.conv")
        for depth, norm in enumerate(self.norms):
            weights.fill(norm.weights, f"feature_extractor.conv_layers.{depth}.layer_norm")
        weights.fill(self.projection_norm.weights, "feature_projection.layer_norm")
        weights.fill(self.project.weights, "feature_projection.projection")

        name = "encoder.pos_conv_embed.conv"  # stored as directions and their lengths
        direction, length, bias = (
            weights.take(f"{name}.{x}") for x in ("weight_v", "weight_g", "bias")
        )
        kernel = direction * length / np.sqrt(np.sum(direction**2, axis=(0, 1), keepdims=True))
        kernels, biases = (np.array_split(x, len(self.positions)) for x in (kernel, bias))
        for convolution, kernel, bias in zip(self.positions, kernels, biases, strict=True):
            weights.assign(convolution.kernel, kernel.T, name)
            weights.assign(convolution.bias, bias, name)


class Wav2Vec2(keras.Model):
    def __init__(self, spec: Wav2Vec2Spec, symbols: int, config: SpeechConfig) -> None:
        super().__init__()
        self.norm_first = spec.norm_first
        self.front = FrontEnd(spec)
        self.norm = _norm(spec.units)
        self.stack = [
            keras_hub.layers.TransformerEncoder(
                spec.feed_units, spec.heads, 0.0, "gelu", _EPSILON, normalize_first=spec.norm_first
            )
            for _ in range(spec.layers)
        ]
        self.drop = Dropout(config.model.dropout)
        small = keras.initializers.RandomNormal(0, 0.02)
        self.emit = keras.layers.Dense(symbols, kernel_initializer=small, dtype="float32")
        self.lm_weights = self.add_weight((2,), "zeros", "float32", trainable=False, name="lm")

        for layer in (*self.stack, self.emit):
            _built(layer, spec.units)
        for layer in (self.front, self.norm, *self.stack[: config.training.frozen_layers]):
            layer.trainable = False
        self.autocast = False  # 16 bits are too few for the samples
        self.built = True

    def call(self, audio: Tensor, lengths: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """[batch, samples] to logits [batch, frames, symbols], and each row's frames."""
        hidden, frames = self.front(audio, lengths)
        hidden, real = hidden if self.norm_first else self.norm(hidden), length_mask(frames, hidden)
        if training:
            for layer in self.stack:
                hidden = layer(self.drop(hidden, training=layer.trainable), padding_mask=real)
        else:
            packing = Packing(length_mask(ops.maximum(frames, 1), hidden))
            tokens = packing.pack(hidden)
            for layer in self.stack:
                tokens = encode_packed(layer, tokens, packing)
            hidden = packing.unpack(tokens)
        hidden = self.norm(hidden) if self.norm_first else hidden
        return self.emit(self.drop(hidden, training=training)), frames

    def load(self, weights: Weights, checkpoint: Checkpoint) -> None:
        self.front.load(weights)
        weights.fill(self.norm.weights, "encoder.layer_norm")
        for depth, layer in enumerate(self.stack):
            modules = dict(zip(LAYER_PARTS, _PARTS, strict=True))
            weights.fill_parts(layer, modules, f"encoder.layers.{depth}.")
        weights.leave("masked_spec_embed|quantizer|project_hid|project_q")  # for pretraining
        if rows := [index for _, index in head_symbols(checkpoint)]:
            kernel, bias = weights.take_head(
                "lm_head", max(checkpoint.config["vocab_size"], max(rows) + 1)
            )
            weights.assign(self.emit.kernel, kernel[rows].T, "lm_head.weight")
            weights.assign(self.emit.bias, bias[rows], "lm_head.bias")


def _standardised(values: Tensor, lengths: Tensor, epsilon: float) -> Tensor:
    """[batch, time, channels], with each channel's mean 0 and variance 1 over the real time."""
    real = ops.cast(length_mask(lengths, values), values.dtype)
    shares = (real / ops.maximum(ops.sum(real, axis=1, keepdims=True), 1))[:, None, :]
    centred = values - ops.matmul(shares, values)
    return centred * ops.rsqrt(ops.matmul(shares, centred * centred) + epsilon)


def _norm(width: int) -> keras.layers.Layer:
    return _built(keras.layers.LayerNormalization(epsilon=_EPSILON, dtype="float32"), width)


def _built(layer: keras.layers.Layer, width: int) -> keras.layers.Layer:
    layer.build((None, None, width))
    return layer
