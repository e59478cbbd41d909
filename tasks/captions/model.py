"""The captioner: a frozen ResNet, and a decoder that attends to its grid (Xu et al. 2015)."""

import keras
import keras_hub
import numpy as np
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import AttentionDecoder, Dropout
from seqwright.tasks.captions.config import CaptionsModel
from seqwright.tasks.captions.records import ResNetSpec


class Captioner(keras.Model):
    def __init__(self, config: CaptionsModel, encoder: ResNetSpec, words: int) -> None:
        super().__init__()
        self.spec, self.attends = encoder, bool(config.attention_units)
        self.resnet = keras_hub.models.ResNetBackbone(
            input_conv_filters=[encoder.filters[0]],
            input_conv_kernel_sizes=[7],
            stackwise_num_filters=list(encoder.filters),
            stackwise_num_blocks=list(encoder.blocks),
            stackwise_num_strides=[1, *[2] * len(encoder.blocks[1:])],
            block_type="bottleneck_block" if encoder.bottleneck else "basic_block",
            image_shape=(config.image_size, config.image_size, 3),
            dtype="float32",
        )
        self.resnet.trainable = False
        _, self.side, _, self.features = self.resnet.output.shape
        self.mean = self.add_weight((self.features,), "zeros", trainable=False, name="mean")
        self.scale = self.add_weight((self.features,), "ones", trainable=False, name="scale")
        self.drop = Dropout(config.dropout)
        self.project = keras.layers.Dense(config.units)
        self.norm = keras.layers.LayerNormalization()  # or the attention's tanh soon saturates
        self.decoder = AttentionDecoder(
            words, config.units, config.attention_units, config.decoder, config.dropout
        )

        self.project.build((None, None, self.features))
        self.norm.build((None, None, config.units))
        self.decoder.build((None, None), (None, None, config.units))
        self.built = True

    def extract_features(self, pixels: Tensor) -> Tensor:
        """Run the frozen ResNet: pixels [batch, size, size, 3] to a grid [batch, cells,
        features]."""
        mean, deviation = np.array([self.spec.mean, self.spec.deviation], np.float32)
        grid = self.resnet((pixels - mean) / deviation, training=False)
        # The square root compresses outlier activations.
        return ops.sqrt(ops.reshape(grid, (-1, self.side**2, self.features)))

    def fit_scaler(self, grids: np.ndarray) -> None:
        """Fit each feature's mean and scale. Uncentred, the means swamp differences between
        images."""
        self.mean.assign(grids.mean(axis=(0, 1)))
        deviations = grids.std(axis=(0, 1))
        self.scale.assign(1 / (deviations + 0.2 * deviations.mean() + 1e-6))

    def encode_memory(self, grid: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """The decoder's memory and its lengths."""
        cells = grid if self.attends else ops.mean(grid, axis=1, keepdims=True)
        cells = self.drop((cells - self.mean) * self.scale, training=training)
        memory = self.norm(self.project(cells))
        return memory, ops.sum(ops.ones_like(memory[:, :, 0], "int32"), axis=1)

    def call(self, grid: Tensor, previous: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """Next-word logits for the decoder inputs `previous`, and attention [batch, steps,
        cells]."""
        return self.decoder(previous, *self.encode_memory(grid, training), training=training)[:2]
