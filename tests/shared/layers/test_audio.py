import keras
import librosa
import numpy as np
import pytest

from seqwright.shared.layers import LogMel, SpecAugment

RANDOM = np.random.default_rng(0)
SOUND = (librosa.chirp(fmin=100, fmax=7000, sr=16000, duration=0.63) * 0.3).astype("float32")
SOUND += RANDOM.normal(0, 0.01, len(SOUND)).astype("float32")


@pytest.mark.parametrize("top", [None, 4000])
def test_the_power_is_librosas_spectrogram(top):
    theirs = librosa.feature.melspectrogram(
        y=SOUND, sr=16000, n_fft=512, win_length=400, hop_length=160, n_mels=40, fmax=top
    )
    np.testing.assert_allclose(LogMel(top=top).power(SOUND[None])[0], theirs.T, 1e-3, 1e-7)


def test_features_ignore_padding_and_volume_and_hardly_mind_a_pause():
    (alone,), (frames,) = LogMel()(SOUND[None], np.array([len(SOUND)]))
    rows = [np.pad(SOUND / 50, (0, 32000), constant_values=0.9), np.pad(SOUND, (0, 32000))]
    (padded, paused), _ = LogMel()(np.stack(rows), np.array([len(SOUND), len(SOUND) + 32000]))
    np.testing.assert_allclose(padded[:frames], alone, atol=1e-3)
    assert not padded[frames:].numpy().any()
    np.testing.assert_allclose(paused[:frames], alone, atol=0.03)


def test_spec_augment_masks_whole_bands_and_frames_in_training_only():
    keras.utils.set_random_seed(0)
    layer, ones = SpecAugment(bands=6, frames=10), np.ones((200, 100, 40), "float32")
    hidden = layer(ones, training=True).numpy() == 0
    bands, frames = hidden.all(axis=1), hidden.all(axis=2)
    np.testing.assert_array_equal(hidden, bands[:, None, :] | frames[:, :, None])
    assert frames.mean() == pytest.approx(5 / 50, abs=0.01)
    assert 6 < bands.sum(axis=1).max() <= 12
    np.testing.assert_array_equal(layer(ones), ones)
