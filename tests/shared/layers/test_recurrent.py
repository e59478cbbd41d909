"""The hand-written backpropagation through time, against autodiff through Keras's layers."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared.layers import Recurrent
from seqwright.shared.layers.cudnn import training_with_cudnn

KERAS = {"rnn": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}
# No padding; on the right; on the left; in the middle; nothing else.
MASK = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 1, 1, 1], [1, 0, 0, 1], [0, 0, 0, 0]], bool)


def results(run, inputs, state, weights):
    with tf.GradientTape() as tape:
        tape.watch([inputs, state])
        outputs = run()
        loss = sum(tf.reduce_sum(tf.sin(3 * part)) for part in outputs)
    return [*outputs, *tape.gradient(loss, [inputs, state, *weights], unconnected_gradients="zero")]


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("kind", KERAS)
def test_outputs_final_states_and_gradients_match_keras(kind, backwards):
    ours = Recurrent(kind, 4, backwards)
    theirs = KERAS[kind](
        4,
        return_sequences=True,
        return_state=True,
        go_backwards=backwards,
        zero_output_for_mask=True,
    )
    inputs = tf.random.stateless_normal((5, 4, 3), (1, 2))
    state = tf.random.stateless_normal((5, ours.state_size), (3, 4))
    ours.build(inputs.shape)
    theirs.build(inputs.shape)
    kernel, recurrent, bias = ours.get_weights()
    theirs.set_weights([kernel, recurrent, np.stack([bias, 0 * bias]) if kind == "gru" else bias])

    def run_ours():
        return ours(keras.layers.Masking()(inputs * MASK[:, :, None]), state=state, training=True)

    def run_theirs():
        first = tf.split(state, ours.cell.states, axis=1)
        outputs, *last = theirs(inputs, initial_state=first, mask=MASK)
        return outputs[:, ::-1] if backwards else outputs, tf.concat(last, 1)

    expected = results(run_theirs, inputs, state, theirs.weights)
    expected[-1] = expected[-1][0] if kind == "gru" else expected[-1]
    for got, reference in zip(
        results(run_ours, inputs, state, ours.weights), expected, strict=True
    ):
        np.testing.assert_allclose(got, reference, atol=2e-4)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_training_through_keras_as_for_cudnn_changes_no_result(kind, backwards):
    random, results = np.random.default_rng(0), []
    inputs, lengths = tf.constant(random.normal(size=(3, 4, 5)), tf.float32), tf.constant([4, 2, 0])
    plain, twinned = Recurrent(kind, 3, backwards), Recurrent(kind, 3, backwards)
    plain.build(inputs.shape)
    with training_with_cudnn():
        twinned.build(inputs.shape)
    weights = [random.normal(size=weight.shape) for weight in plain.weights]
    state = tf.constant(random.normal(size=(3, plain.state_size)), tf.float32)
    for layer in (plain, twinned):
        layer.set_weights(weights)
        with tf.GradientTape() as tape:
            outputs = layer(inputs, lengths, state, training=True)
            loss = sum(tf.reduce_sum(part**2) for part in outputs)
        results.append([*outputs, *tape.gradient(loss, [w.value for w in layer.weights])])
    assert twinned._twin and not plain._twin
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
