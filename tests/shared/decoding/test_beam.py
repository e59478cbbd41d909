"""Beam search on a tiny model whose next token depends on the input and the whole prefix."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax

from seqwright.shared.decoding.beam import Search, beam_search

END, START, SIZE, STATES = 0, 1, 3, 97
LOGITS = np.random.default_rng(0).normal(0, 1.5, (STATES, SIZE)).astype("float32")
INPUTS, LIMITS = [5, 17, 40, 63], [4, 2, 3, 4]


def step(last, state, inputs):
    state = (state * 5 + last + tf.repeat(inputs, tf.size(last) // tf.size(inputs))) % STATES
    return tf.gather(LOGITS, state), state


@tf.function(autograph=False)
def search(width, penalty):
    inputs = tf.constant(INPUTS)
    return beam_search(
        step, inputs, inputs, tf.constant(LIMITS), Search(START, END, width, penalty)
    )


def log_prob(given, tokens):
    state, total = given, 0.0
    for last, token in itertools.pairwise([START, *tokens]):
        state = (state * 5 + last + given) % STATES
        total += log_softmax(LOGITS[state])[token]
    return total


def outputs(beams, row):
    return [
        tuple(t[:n]) for t, n in zip(beams.tokens.numpy()[row], beams.lengths[row], strict=True)
    ]


@pytest.mark.parametrize("penalty", [0.0, 0.6, 1.5])
def test_a_wide_beam_ranks_all_outputs_as_exhaustive_search_does(penalty):
    beams = search(tf.constant(40), tf.constant(penalty))
    for row, (state, limit) in enumerate(zip(INPUTS, LIMITS, strict=True)):
        every = [
            tokens
            for length in range(1, limit + 1)
            for tokens in itertools.product(range(SIZE), repeat=length)
            if END not in tokens[:-1] and (tokens[-1] == END or length == limit)
        ]
        every.sort(key=lambda tokens: -log_prob(state, tokens) / len(tokens) ** penalty)
        assert outputs(beams, row)[: len(every)] == every
        expected = [log_prob(state, tokens) for tokens in every]
        np.testing.assert_allclose(beams.log_probs[row, : len(every)], expected, atol=1e-5)
        assert beams.ended.numpy()[row, : len(every)].tolist() == [t[-1] == END for t in every]


def test_width_one_is_greedy():
    beams = search(tf.constant(1), tf.constant(1.0))
    for row, (state, limit) in enumerate(zip(INPUTS, LIMITS, strict=True)):
        tokens = ()
        while len(tokens) < limit and END not in tokens:
            tokens = max([(*tokens, new) for new in range(SIZE)], key=lambda t: log_prob(state, t))
        assert outputs(beams, row) == [tokens]
