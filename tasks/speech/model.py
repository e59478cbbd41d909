"""The recogniser: log-mel features, two convolutions, an encoder, and a symbol for each frame."""

import keras
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout, LogMel, SequenceEncoder, SpecAugment
from seqwright.shared.layers.sequences import length_mask
from seqwright.tasks.speech.config import SpeechModel
from seqwright.tasks.speech.records import SAMPLE_RATE, SpeechVocabulary


class Subsampling(keras.layers.Layer):
    """Convolutional subsampling by `factor` in time. The filters also slide along frequency, for
    invariance to higher and lower voices (Abdel-Hamid et al. 2014)."""

    def __init__(self, bands: int, filters: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.first = keras.layers.Conv2D(
            filters, (2 * factor + 1, 7), (factor, 1), activation="relu"
        )
        self.second = keras.layers.Conv2D(filters, (3, 3), activation="relu")
        self.pooled_bands = (bands - 6) // 3
        self.width = (self.pooled_bands - 2) * filters
        self.norm = keras.layers.LayerNormalization(epsilon=1e-5)

        self.first.build((None, None, bands, 1))
        self.second.build((None, None, self.pooled_bands, filters))
        self.norm.build((None, None, self.width))
        self.built = True

    def call(self, features: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, time, bands] to [batch, time / factor, width], and each row's frames."""
        frames = 1 + (frames - 1) // self.factor
        maps = self.first(ops.pad(features, [[0, 0], [self.factor] * 2, [0, 0]])[..., None])
        batch, time, _, filters = ops.shape(maps)
        in_threes = (batch, time, self.pooled_bands, 3, filters)
        maps = ops.max(ops.reshape(maps[:, :, : 3 * self.pooled_bands], in_threes), axis=3)
        # Mask the padding, so that a row's output does not depend on its batch.
        maps *= ops.cast(length_mask(frames, maps), maps.dtype)[:, :, None, None]
        maps = self.second(ops.pad(maps, [[0, 0], [1, 1], [0, 0], [0, 0]]))
        return self.norm(ops.reshape(maps, (batch, time, self.width))), frames


class Recogniser(keras.Model):
    def __init__(self, config: SpeechModel, vocabulary: SpeechVocabulary) -> None:
        super().__init__()
        self.features = LogMel(SAMPLE_RATE, config.bands, vocabulary.top_frequency)
        self.mask = SpecAugment(config.masked_bands, config.masked_frames)
        factor = vocabulary.stride // self.features.hop
        self.subsample = Subsampling(config.bands, config.filters, factor)
        self.drop = Dropout(config.dropout)
        self.encoder = SequenceEncoder.from_settings(config)
        self.emit = keras.layers.Dense(len(vocabulary.alphabet), dtype="float32")
        self.lm_weights = self.add_weight((2,), "zeros", "float32", trainable=False, name="lm")

        self.encoder.build((None, None, self.subsample.width))
        self.emit.build((None, None, self.encoder.width))
        self.autocast = False  # 16 bits are too few for the samples
        self.built = True

    def call(self, audio: Tensor, lengths: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """[batch, samples] to logits [batch, frames, symbols], and each row's frames."""
        features, frames = self.features(audio, lengths)
        hidden, frames = self.subsample(self.mask(features, training=training), frames)
        hidden = self.encoder(self.drop(hidden, training=training), frames, training=training)
        return self.emit(self.drop(hidden, training=training)), frames
