"""Log-mel features of a waveform, and their augmentation in training."""

from typing import Any

import keras
import numpy as np
from keras import ops

from seqwright.shared.layers.sequences import RightPadding, Shape, Tensor, length_mask

FRAMES_PER_SECOND = 100
_FLOOR, _QUIET = 1e-7, 1e-3
"""Relative to the loudest frame's power: the floor of the logarithm, and the level of a pause."""


@keras.saving.register_keras_serializable("seqwright")
class LogMel(keras.layers.Layer):
    """A log-mel spectrogram, with a window of 25 ms and a hop of 10 ms, always in float32.

    Each band is centred on its mean over the frames that are not pauses. So the features depend
    neither on the volume, nor much on the microphone, nor on silence and padding around the speech.

    Args:
        sample_rate: Samples per second.
        bands: Number of mel bands.
        top: The highest frequency in Hz. By default, half the sample rate.

    Call arguments:
        audio: [batch, samples].
        lengths: Samples in each row, [batch]. By default, the Keras mask of `audio` marks the
            padding, and the features get a mask of their own.

    Returns:
        The features [batch, frames, bands], padded on the right with zeros, and the number of
        frames in each row, [batch].

    Example:
        >>> features, frames = LogMel(16_000, bands=40)(np.ones((1, 16_000)), np.array([8_000]))
        >>> features.shape, frames.numpy().tolist()
        (TensorShape([1, 101, 40]), [51])
    """

    def __init__(
        self, sample_rate: int = 16_000, bands: int = 40, top: float | None = None, **kwargs: Any
    ) -> None:
        import librosa  # slow to import

        super().__init__(**kwargs | {"dtype": "float32"})
        self.sample_rate, self.bands, self.top = sample_rate, bands, top
        self.hop, span = sample_rate // FRAMES_PER_SECOND, sample_rate // 40
        self.size = 1 << (span - 1).bit_length()  # of the Fourier transform
        window = librosa.filters.get_window("hann", span).astype(np.float32)
        self._window = librosa.util.pad_center(window, size=self.size)
        self._bank = librosa.filters.mel(sr=sample_rate, n_fft=self.size, n_mels=bands, fmax=top).T
        self.built = True

    def power(self, audio: Tensor) -> Tensor:
        """[batch, samples] to [batch, 1 + samples // hop, bands], as librosa's `melspectrogram`."""
        centred = ops.pad(audio, [[0, 0], [self.size // 2, self.size // 2]])
        real, imaginary = ops.rfft(
            ops.extract_sequences(centred, self.size, self.hop) * self._window
        )
        return ops.matmul(real * real + imaginary * imaginary, self._bank)

    def call(
        self, audio: Tensor, lengths: Tensor = None, mask: Tensor = None
    ) -> tuple[Tensor, Tensor]:
        padding = RightPadding(audio, lengths, mask)
        audio, lengths = padding.apply(audio), padding.lengths
        frames = 1 + ops.cast(lengths, "int32") // self.hop
        power = self.power(ops.where(length_mask(lengths, audio), audio, 0.0))
        mask = ops.cast(length_mask(frames, power), "float32")[:, :, None]
        level = ops.mean(power, axis=2, keepdims=True) * mask
        loudest = ops.max(level, axis=1, keepdims=True) + 1e-12
        logs = ops.log(power / loudest + _FLOOR)
        weights = level / (level + _QUIET * loudest) + 1e-6 * mask
        mean = ops.sum(logs * weights, 1, keepdims=True) / ops.sum(weights, 1, keepdims=True)
        return (logs - mean) / 3 * mask, frames

    def compute_mask(self, audio: Tensor, previous_mask: Tensor) -> Tensor:
        if previous_mask is None:
            return None
        is_sample = ops.pad(ops.cast(previous_mask, "int32"), [[0, 0], [1, 0]])
        frame = ops.cumsum(ops.ones_like(is_sample[:, :: self.hop]), axis=1) - 1
        return frame * self.hop <= ops.sum(is_sample, axis=1, keepdims=True)

    def compute_output_spec(
        self, audio: Tensor, lengths: Tensor = None, mask: Tensor = None
    ) -> Any:
        features = keras.KerasTensor((audio.shape[0], None, self.bands))
        return features, keras.KerasTensor(audio.shape[:1], "int32")

    def get_config(self) -> dict[str, Any]:
        names = ("sample_rate", "bands", "top")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("seqwright")
class SpecAugment(keras.layers.Layer):
    """In training, applies frequency and time masks to [batch, frames, bands] (Park et al. 2019).

    Args:
        bands: Maximum width of each of the two frequency masks.
        frames: Maximum width of a time mask.
        period: Number of frames per time mask, so that short and long clips lose the same fraction.

    Example:
        >>> SpecAugment(bands=8, frames=10)(np.ones((1, 200, 40)), training=True).shape
        TensorShape([1, 200, 40])
    """

    def __init__(self, bands: int, frames: int, period: int = 50, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.bands, self.frames, self.period = bands, frames, period
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(self, features: Tensor, training: bool = False) -> Tensor:
        if not training:
            return features
        batch, time, bands = ops.shape(features)
        in_band = ops.any(self._random_spans(batch, 2, bands, self.bands), axis=1)
        periods = self._random_spans(batch, time // self.period + 1, self.period, self.frames)
        in_time = ops.reshape(periods, (batch, -1))[:, :time]
        is_masked = in_time[:, :, None] | in_band[:, None, :]
        return ops.where(is_masked, ops.zeros_like(features), features)

    def compute_output_shape(self, features_shape: Shape) -> Shape:
        return features_shape

    def get_config(self) -> dict[str, Any]:
        names = ("bands", "frames", "period")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def _random_spans(self, batch: Tensor, count: Tensor, size: int, max_width: int) -> Tensor:
        """[batch, count, size]: in each row, one random span of up to `max_width` is true."""
        uniform = keras.random.uniform((2, batch, count, 1), dtype="float32", seed=self.seeds)
        width = ops.floor(uniform[0] * (max_width + 1))
        offset = ops.arange(size, dtype="float32") - ops.floor(uniform[1] * (size - width + 1))
        return (offset >= 0) & (offset < width)
