"""The hand-written backpropagation through time, against autodiff through Keras's layers."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared.layers import Recurrent

KERAS = {"rnn": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}


def results(run, inputs, state, weights):
    with tf.GradientTape() as tape:
        tape.watch([inputs, state])
        outputs = run()
        loss = sum(tf.reduce_sum(tf.sin(3 * part)) for part in outputs)
    return [*outputs, *tape.gradient(loss, [inputs, state, *weights], unconnected_gradients="zero")]


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("kind", KERAS)
@pytest.mark.parametrize("padded", [False, True])
def test_outputs_and_gradients_match_keras(kind, backwards, padded):
    ours = Recurrent(kind, 4, backwards)
    theirs = KERAS[kind](
        4,
        return_sequences=True,
        return_state=True,
        go_backwards=backwards,
        zero_output_for_mask=True,
    )
    inputs = tf.random.stateless_normal((3, 6, 5), (1, 2))
    state = tf.random.stateless_normal((3, ours.state_size), (3, 4)) * (0.0 if padded else 1.0)
    lengths = tf.constant([6, 3, 1] if padded else [6, 6, 6])
    ours.build(inputs.shape)
    theirs.build(inputs.shape)
    kernel, recurrent, bias = ours.get_weights()
    theirs.set_weights([kernel, recurrent, np.stack([bias, 0 * bias]) if kind == "gru" else bias])

    def run_ours():
        return ours(inputs, lengths, None if padded else state, training=True)[: 2 - padded]

    def run_theirs():
        first = None if padded else tf.split(state, ours.cell.states, axis=1)
        outputs, *last = theirs(inputs, initial_state=first, mask=tf.sequence_mask(lengths))
        return (outputs[:, ::-1] if backwards else outputs, tf.concat(last, 1))[: 2 - padded]

    expected = results(run_theirs, inputs, state, theirs.weights)
    expected[-1] = expected[-1][0] if kind == "gru" else expected[-1]
    for got, wanted in zip(results(run_ours, inputs, state, ours.weights), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=2e-4)
