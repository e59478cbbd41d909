import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from seqwright.shared.layers import HierarchicalSoftmax, SampledSoftmax
from seqwright.shared.layers.softmaxes import huffman_levels

RANDOM = np.random.default_rng(0)


def test_huffman_codes_of_a_textbook_case():
    levels = huffman_levels([45, 13, 12, 16, 9, 5])
    depths = {word: depth for depth, level in enumerate(levels, 1) for word in level[level >= 0]}
    assert [depths[word] for word in range(6)] == [1, 3, 3, 3, 4, 4]


@given(st.lists(st.integers(0, 50), min_size=2, max_size=12))
def test_the_trees_probabilities_sum_to_one_and_are_those_that_it_trains_on(counts):
    layer, hidden = HierarchicalSoftmax(counts), RANDOM.normal(size=(3, 4)).astype("float32")
    layer.build(hidden.shape)
    layer.nodes.assign(RANDOM.normal(size=layer.nodes.shape))
    every = layer(hidden).numpy()
    np.testing.assert_allclose(np.exp(every).sum(axis=1), 1, rtol=1e-5)
    by_ways = layer.log_probs_of(np.arange(len(counts)), np.tile(hidden, (len(counts), 1, 1)))
    np.testing.assert_allclose(by_ways.numpy().T, every, atol=1e-5)


def test_the_sampled_loss_estimates_the_full_one():
    keras.utils.set_random_seed(0)
    hidden, table = (RANDOM.normal(0, 0.4, (n, 8)).astype("float32") for n in (4, 1000))
    bias, targets = -np.log(np.arange(1, 1001, dtype="float32")), np.array([0, 1, 30, 900])
    layer = SampledSoftmax.from_config(SampledSoftmax(200).get_config())
    estimates = [layer(hidden, targets, table, bias) for _ in range(20)]
    exact = -log_softmax(hidden @ table.T + bias, axis=1)[np.arange(4), targets]
    assert np.mean(estimates, axis=0) == pytest.approx(exact, abs=0.03)
