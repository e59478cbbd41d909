"""From a waveform to the features that a speech model reads, and their masking in training."""

from typing import Any

import keras
import numpy as np
from keras import ops

from seqwright.shared.layers.sequences import Shape, Tensor, length_mask

FRAMES_PER_SECOND = 100
_FLOOR, _QUIET = 1e-7, 1e-3
"""Of the loudest frame's power: the least that is told apart, and what counts as a pause."""


@keras.saving.register_keras_serializable("seqwright")
class LogMel(keras.layers.Layer):
    """The log power in mel bands, for 25 ms every 10 ms. It computes in float32 under any policy.

    Each band is centred on its mean over the frames that are not pauses. So the features depend
    neither on the volume, nor much on the microphone, nor on silence and padding around the speech.

    Args:
        top: the highest frequency in Hz, by default half the sample rate.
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

    def call(self, audio: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Features [batch, frames, bands], which are 0 on padding, and each row's frames."""
        frames = 1 + lengths // self.hop
        power = self.power(ops.where(length_mask(lengths, audio), audio, 0.0))
        real = ops.cast(length_mask(frames, power), "float32")[:, :, None]
        level = ops.mean(power, axis=2, keepdims=True) * real
        loudest = ops.max(level, axis=1, keepdims=True) + 1e-12
        logs = ops.log(power / loudest + _FLOOR)
        weights = level / (level + _QUIET * loudest) + 1e-6 * real
        mean = ops.sum(logs * weights, 1, keepdims=True) / ops.sum(weights, 1, keepdims=True)
        return (logs - mean) / 3 * real, frames

    def compute_output_spec(self, audio: Tensor, lengths: Tensor) -> Any:
        features = keras.KerasTensor((audio.shape[0], None, self.bands))
        return features, keras.KerasTensor(lengths.shape, lengths.dtype)

    def get_config(self) -> dict[str, Any]:
        names = ("sample_rate", "bands", "top")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("seqwright")
class SpecAugment(keras.layers.Layer):
    """In training, zeroes stretches of bands and of frames (Park et al. 2019).

    Args:
        bands: the most bands under each of two masks.
        frames: the most frames under a mask. Every `period` frames have one, so that short and
            long clips lose the same share.
    """

    def __init__(self, bands: int, frames: int, period: int = 50, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bands, self.frames, self.period = bands, frames, period
        self.seeds = keras.random.SeedGenerator()
        self.built = True

    def call(self, features: Tensor, training: bool = False) -> Tensor:
        if not training:
            return features
        batch, time, bands = ops.shape(features)
        in_band = ops.any(self._stretches(batch, 2, bands, self.bands), axis=1)
        periods = self._stretches(batch, time // self.period + 1, self.period, self.frames)
        in_time = ops.reshape(periods, (batch, -1))[:, :time]
        hidden = in_time[:, :, None] | in_band[:, None, :]
        return ops.where(hidden, ops.zeros_like(features), features)

    def compute_output_shape(self, features_shape: Shape) -> Shape:
        return features_shape

    def get_config(self) -> dict[str, Any]:
        names = ("bands", "frames", "period")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def _stretches(self, batch: Tensor, count: Tensor, size: int, widest: int) -> Tensor:
        """[batch, count, size]: in each row, one random run of at most `widest` is true."""
        luck = keras.random.uniform((2, batch, count, 1), dtype="float32", seed=self.seeds)
        width = ops.floor(luck[0] * (widest + 1))
        offset = ops.arange(size, dtype="float32") - ops.floor(luck[1] * (size - width + 1))
        return (offset >= 0) & (offset < width)
