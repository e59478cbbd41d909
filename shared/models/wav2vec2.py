"""wav2vec 2.0 (Baevski et al. 2020): convolutions over the raw waveform, then a transformer.

Every mean and variance leaves the padding out, so a clip's answer is the same in any batch.
"""

from typing import ClassVar, Literal

import keras
import numpy as np
from keras import ops
from pydantic import BaseModel

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.layers.sequences import length_mask
from seqwright.shared.models.blocks import EncoderLayer, batch_for, built, dense, freeze, layer_norm
from seqwright.shared.models.weights import CONV1D, LINEAR, NORM, Weights

_CONV_EPSILON = 1e-5
_LAYER_MODULES = (
    *("attention.q_proj", "attention.k_proj", "attention.v_proj", "attention.out_proj"),
    *("layer_norm", "feed_forward.intermediate_dense", "feed_forward.output_dense"),
    "final_layer_norm",
)


class Wav2Vec2Config(BaseModel):
    conv_dim: list[int]
    conv_kernel: list[int]
    conv_stride: list[int]
    conv_bias: bool
    feat_extract_norm: Literal["group", "layer"]
    do_stable_layer_norm: bool
    do_normalize: bool = True
    num_conv_pos_embeddings: int
    num_conv_pos_embedding_groups: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    layer_norm_eps: float = 1e-5
    hidden_act: Literal["gelu"] = "gelu"
    feat_extract_activation: Literal["gelu"] = "gelu"


class FeatureEncoder(keras.layers.Layer):
    """From samples to a vector for every 20 ms, with convolutional position embeddings added."""

    def __init__(self, config: Wav2Vec2Config) -> None:
        super().__init__(dtype="float32")
        self.config, channels = config, 1
        self.convolutions: list[keras.layers.Conv1D] = []
        self.norms: list[keras.layers.LayerNormalization] = []
        for filters, *shape in zip(
            config.conv_dim, config.conv_kernel, config.conv_stride, strict=True
        ):
            convolution = keras.layers.Conv1D(
                filters, *shape, use_bias=config.conv_bias, dtype="float32"
            )
            self.convolutions.append(built(convolution, channels))
            if not self.norms or config.feat_extract_norm == "layer":
                self.norms.append(layer_norm(filters, _CONV_EPSILON, dtype="float32"))
            channels = filters
        self.projection_norm = layer_norm(channels, config.layer_norm_eps, dtype="float32")
        self.projection = dense(channels, config.hidden_size, dtype="float32")
        # Keras's grouped convolution asks for XLA, which an export may not, so each group is apart.
        groups, size = config.num_conv_pos_embedding_groups, config.num_conv_pos_embeddings
        width = config.hidden_size // groups
        self.positions = [
            built(keras.layers.Conv1D(width, size, dtype="float32"), width) for _ in range(groups)
        ]
        self.built = True

    def call(self, audio: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        hidden = audio[:, :, None]
        if self.config.do_normalize:
            hidden = _normalize_over_time(hidden, lengths, 1e-7)
        for depth, convolution in enumerate(self.convolutions):
            (size,), (stride,) = convolution.kernel_size, convolution.strides
            hidden, lengths = convolution(hidden), ops.maximum((lengths - size) // stride + 1, 0)
            if self.config.feat_extract_norm == "layer":
                hidden = self.norms[depth](hidden)
            elif depth == 0:  # a group norm with one channel in each group
                hidden = _normalize_over_time(hidden, lengths, _CONV_EPSILON)
                hidden = hidden * self.norms[0].gamma + self.norms[0].beta
            hidden = ops.gelu(hidden, approximate=False)
        hidden = self.projection(self.projection_norm(hidden))
        hidden = ops.where(length_mask(lengths, hidden)[:, :, None], hidden, 0.0)
        size = self.config.num_conv_pos_embeddings
        padded = ops.pad(hidden, [[0, 0], [size // 2, (size - 1) // 2], [0, 0]])
        groups = zip(self.positions, ops.split(padded, len(self.positions), axis=2), strict=True)
        positions = ops.concatenate([convolution(group) for convolution, group in groups], axis=2)
        return hidden + ops.gelu(positions, approximate=False), lengths

    def load_checkpoint(self, weights: Weights) -> None:
        prefix = "feature_extractor.conv_layers"
        weights.load((c, f"{prefix}.{i}.conv", CONV1D) for i, c in enumerate(self.convolutions))
        weights.load((n, f"{prefix}.{i}.layer_norm", NORM) for i, n in enumerate(self.norms))
        weights.load([(self.projection_norm, "feature_projection.layer_norm", NORM)])
        weights.load([(self.projection, "feature_projection.projection", LINEAR)])
        name = "encoder.pos_conv_embed.conv"  # under weight normalisation, [out, in, width]
        v, g, bias = (weights.take(f"{name}.{x}") for x in ("weight_v", "weight_g", "bias"))
        kernel = v * g / np.sqrt(np.sum(v**2, axis=(0, 1), keepdims=True))
        kernels, biases = (np.array_split(x, len(self.positions)) for x in (kernel, bias))
        for convolution, kernel, bias in zip(self.positions, kernels, biases, strict=True):
            weights.assign(convolution.kernel, kernel.transpose(2, 1, 0), name)
            weights.assign(convolution.bias, bias, name)


class Wav2Vec2(keras.layers.Layer):
    config_type: ClassVar[type[BaseModel]] = Wav2Vec2Config

    def __init__(self, config: Wav2Vec2Config, dropout: float, frozen_layers: int) -> None:
        super().__init__()
        self.units, self.pre_norm = config.hidden_size, config.do_stable_layer_norm
        sizes = self.units, config.num_attention_heads, config.intermediate_size
        self.features = FeatureEncoder(config)
        self.norm = layer_norm(self.units, config.layer_norm_eps, dtype="float32")
        self.stack = [
            EncoderLayer(*sizes, config.layer_norm_eps, self.pre_norm)
            for _ in range(config.num_hidden_layers)
        ]
        self.dropout = Dropout(dropout)
        freeze(self.features, self.norm, *self.stack[:frozen_layers])
        self.autocast = False  # 16 bits are too few for the samples
        self.built = True

    def call(self, audio: Tensor, lengths: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        hidden, frames = self.features(audio, lengths)
        batch = batch_for(length_mask(ops.maximum(frames, 1), hidden), training)
        hidden = batch.pack(hidden if self.pre_norm else self.norm(hidden))
        for layer in self.stack:
            hidden = layer(self.dropout(hidden, training=training and layer.trainable), batch=batch)
        return batch.unpack(self.norm(hidden) if self.pre_norm else hidden), frames

    def load_checkpoint(self, weights: Weights) -> None:
        weights.strip_prefix("wav2vec2.")
        self.features.load_checkpoint(weights)
        weights.load([(self.norm, "encoder.layer_norm", NORM)])
        for depth, layer in enumerate(self.stack):
            weights.load(layer.weight_map(f"encoder.layers.{depth}", _LAYER_MODULES))
        weights.ignore("masked_spec_embed|quantizer|project_hid|project_q")  # for pretraining


def _normalize_over_time(values: Tensor, lengths: Tensor, epsilon: float) -> Tensor:
    """[batch, time, channels], with each channel's mean 0 and variance 1, padding aside."""
    mask = ops.cast(length_mask(lengths, values), values.dtype)
    weights = (mask / ops.maximum(ops.sum(mask, axis=1, keepdims=True), 1))[:, None, :]
    centred = values - ops.matmul(weights, values)
    return centred * ops.rsqrt(ops.matmul(weights, centred * centred) + epsilon)
