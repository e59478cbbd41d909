import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared.decoding.sampling import Sampling, sample, sample_token, uniform_for

LOGITS = np.log(np.array([0.1, 0.5, 0.15, 0.25], "float32"))


@pytest.mark.parametrize(
    ("sampling", "weights"),
    [
        (Sampling(), [10, 50, 15, 25]),
        (Sampling(temperature=0.5), [100, 2500, 225, 625]),
        (Sampling(temperature=0.0), [0, 1, 0, 0]),
        (Sampling(top_k=3), [0, 50, 15, 25]),
        (Sampling(top_k=99), [10, 50, 15, 25]),
        (Sampling(top_p=0.7), [0, 50, 0, 25]),
        (Sampling(top_p=0.01), [0, 1, 0, 0]),
    ],
)
def test_evenly_spread_luck_gives_the_distribution_worked_by_hand(sampling, weights):
    uniform = np.linspace(0, 1, 2000, endpoint=False, dtype="float32")
    tokens = sample_token(np.tile(LOGITS, (2000, 1)), uniform, sampling)
    shares = np.bincount(tokens, minlength=4) / 2000
    np.testing.assert_allclose(shares, np.array(weights) / sum(weights), atol=0.002)


def test_a_row_stops_at_the_end_token_while_the_others_go_on():
    def count_down(last, state):
        return tf.one_hot((last - 1) % 5, 5) * 99, state

    uniform = tf.fill([2, 9], 0.5)
    drawn, _ = sample(count_down, tf.zeros([2, 1]), tf.constant([4, 2]), uniform, Sampling(), end=0)
    assert drawn.numpy().tolist() == [[3, 2, 1, 0], [1, 0, 0, 0]]


def test_luck_follows_from_the_text_and_the_seed_alone():
    uniform = uniform_for(tf.constant(["a", "b", "a", "a"]), [0, 0, 0, 1], 5).numpy()
    assert len({tuple(row) for row in uniform}) == 3
    np.testing.assert_array_equal(uniform[2, :3], uniform_for(tf.constant(["a"]), [0], 3)[0])


@pytest.mark.parametrize(
    ("sampling", "wanted"),
    [
        (Sampling(gumbel=True), [0.1, 0.5, 0.15, 0.25]),
        (Sampling(0.5, top_k=2, gumbel=True), [0, 0.8, 0, 0.2]),
        (Sampling(top_p=0.8, gumbel=True), [0, 5 / 9, 1.5 / 9, 2.5 / 9]),
        (Sampling(0.0, gumbel=True), [0, 1, 0, 0]),
    ],
)
def test_the_gumbel_trick_draws_from_the_same_distribution(sampling, wanted):
    logits = tf.math.log(tf.tile([[0.1, 0.5, 0.15, 0.25]], [3000, 1]))
    tokens = tf.function(lambda: sample_token(logits, tf.range(3000.0) / 3000, sampling))()
    np.testing.assert_allclose(np.bincount(tokens, minlength=4) / 3000, wanted, atol=0.025)
