"""Long recordings, heard by a stand-in model that reads each frame's symbol off its samples."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared.export.runtime import Export
from seqwright.tasks.speech.ctc_recognition import WINDOWS_IN_BLOCK, CtcRecogniser
from seqwright.tasks.speech.records import SpeechVocabulary
from seqwright.tasks.speech.serving import speech_serving

STRIDE, ALPHABET = 640, ("", " ", "a", "b", "c", "東", "京")
VOCABULARY = SpeechVocabulary(ALPHABET, STRIDE, 8000, 0, (), 2)


class Erratic:
    """Like a real model, it is deaf near a window's edges, and each window has its own timing."""

    lm_weights = SimpleNamespace(value=tf.zeros(2))

    def __call__(self, audio, lengths):
        symbols = tf.cast(tf.round(tf.pad(audio, [[0, 0], [0, 1]])[:, ::STRIDE] * 10), tf.int32)
        frames, position = 1 + lengths // STRIDE, tf.range(tf.shape(symbols)[1])
        symbols = tf.where((position > 3) & (position < frames[:, None] - 4), symbols, 0)
        is_late = tf.reduce_sum(symbols, axis=1, keepdims=True) % 2 > 0
        return tf.one_hot(tf.where(is_late, tf.roll(symbols, 2, 1), symbols), 7, 20.0), frames


@pytest.fixture(scope="module")
def export():
    return Export(speech_serving(Erratic(), VOCABULARY).signatures)


def recording(words, seed):
    random, path = np.random.default_rng(seed), [0] * 6
    for _ in range(words):
        for symbol in [*random.integers(2, 5, random.integers(1, 5)), 1]:
            path += [symbol, 0]
        path += [0] * random.integers(8, 16)
    text = "".join(ALPHABET[symbol] for symbol, _ in itertools.groupby(path)).strip()
    return np.repeat(np.float32(path) / 10, STRIDE), text


def test_no_letter_is_lost_or_doubled_at_a_seam_whatever_the_batch(export):
    waveforms, texts = zip(*(recording(words, words) for words in (3, 11, 12, 400)), strict=True)
    rows = export.rows("serving_default", audio=list(waveforms), lengths=list(map(len, waveforms)))
    assert tuple(row["transcript"].decode() for row in rows) == texts


@pytest.mark.parametrize("extra", [-1, 0, 1, 3_000_000])
def test_streaming_in_blocks_gives_the_frames_of_the_whole(export, extra):
    windows = VOCABULARY.windows
    samples = recording(500, 0)[0][: WINDOWS_IN_BLOCK * windows.hop + windows.overlap + extra]
    (whole,) = export.rows("log_probs", audio=[samples], lengths=[len(samples)])
    blocks = [
        values
        for _, values in CtcRecogniser(export, None, VOCABULARY).log_probs(
            [np.array_split(samples, 77)]
        )
    ]
    assert (len(blocks) > 1) == (extra > 0)
    np.testing.assert_array_equal(np.concatenate(blocks), whole["log_probs"])
    assert whole["frames"] == len(samples) // STRIDE + 1


def test_words_and_times_of_a_path_worked_by_hand(export):
    paths = [[1, 2, 2, 0, 2, 3, 1, 0, 1, 4, 5, 5, 6, 4], [4, 4] + [0] * 12, [0] * 14]
    outputs = export.call("spell", path=paths, lengths=[13 * STRIDE] * 3)
    assert [text.decode() for text in outputs["transcript"]] == ["aab c東京c", "c", ""]
    assert [word.decode() for word in outputs["words"][0]] == ["aab", "c", "東", "京", "c"]
    np.testing.assert_allclose(outputs["start"][0], [0.02, 0.34, 0.38, 0.46, 0.5], atol=1e-6)
    np.testing.assert_allclose(outputs["end"][0], [0.22, 0.38, 0.46, 0.5, 0.52], atol=1e-6)
    np.testing.assert_allclose(outputs["start"][1], [0, -1, -1, -1, -1])
