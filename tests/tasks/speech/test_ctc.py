"""The loss and the prefix search, against sums over every path."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax

from seqwright.shared.text.ngram import KneserNey
from seqwright.tasks.speech.ctc import ctc_loss
from seqwright.tasks.speech.prefix_search import LmWeights, PrefixSearch
from seqwright.tasks.speech.records import frames_needed


def spelt(path):
    return tuple(symbol for symbol, _ in itertools.groupby(path) if symbol)


def every_transcript(logits):
    chances, totals = np.exp(log_softmax(logits, axis=1)), defaultdict(float)
    for path in itertools.product(range(logits.shape[1]), repeat=len(logits)):
        totals[spelt(path)] += chances[range(len(path)), path].prod()
    return totals


def test_the_loss_is_the_sum_over_all_alignments_and_infinite_if_there_is_none():
    transcripts = [t for size in range(5) for t in itertools.product([1, 2], repeat=size)]
    labels = np.array([[*t, *[0] * (4 - len(t))] for t in transcripts], "int32")
    logits = np.random.default_rng(0).normal(0, 2, (6, 3)).astype("float32")
    for frames in (1, 3, 5):
        totals = every_transcript(logits[:frames])
        losses = ctc_loss(np.stack([logits] * len(labels)), np.full(len(labels), frames), labels)
        np.testing.assert_allclose(np.exp(-losses), [totals[t] for t in transcripts], 1e-4)
        fits = [frames_needed(t) <= frames for t in transcripts]
        assert np.isfinite(losses).tolist() == fits


@pytest.mark.parametrize("xla", [False, True])
def test_loss_and_gradient_match_tensorflows_sparse_loss_on_long_blank_heavy_input(xla):
    random = np.random.default_rng(1)
    logits = tf.constant(random.normal(size=(2, 750, 30)) + 12 * np.eye(30)[0], tf.float32)
    labels, frames = random.integers(1, 30, (2, 120)).astype("int32"), tf.constant([750, 400])
    labels[1, 40:] = 0

    def with_gradient(loss):
        with tf.GradientTape() as tape:
            tape.watch(logits)
            values = loss()
        return values, tape.gradient(values, logits)

    ours = tf.function(with_gradient, jit_compile=xla, autograph=False)(
        lambda: ctc_loss(logits, frames, labels)
    )
    sparse = tf.sparse.from_dense(labels)
    theirs = with_gradient(
        lambda: tf.nn.ctc_loss(sparse, logits, None, frames, False, blank_index=0)
    )
    np.testing.assert_allclose(ours[0], theirs[0], 1e-4)
    np.testing.assert_allclose(ours[1], theirs[1], atol=5e-3)


@pytest.mark.parametrize("weights", [LmWeights(0, 0), LmWeights(0.7, 1.5), LmWeights(2, 0.5)])
def test_a_wide_prefix_search_finds_the_best_transcript(weights):
    model = KneserNey([[1, 2, 2, 0], [1, 2, 0], [1, 1, 2, 0]], size=3, order=3)
    for seed in range(12):
        logits = np.random.default_rng(seed).normal(0, 1.2, (6, 3))
        scores = {
            t: np.log(p) + weights.weight * model.log_probs([*t, 0]).sum() + weights.bonus * len(t)
            for t, p in every_transcript(logits).items()
        }
        blocks = np.split(log_softmax(logits, axis=1), [2])
        path = PrefixSearch(model, width=200).best_path(blocks, weights)
        assert spelt(path.tolist()) == max(scores, key=scores.get)
