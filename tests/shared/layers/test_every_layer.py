"""Checks that any shared layer must pass: serialisation, a symbolic call, a gradient, padding."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared import layers

RANDOM = np.random.default_rng(0)
VECTORS = RANDOM.normal(size=(3, 5, 8)).astype("float32")
LENGTHS = np.array([5, 2, 0], "int32")
IDS = RANDOM.integers(1, 9, (3, 5)).astype("int32")

CASES = {
    "AdditiveAttention": ({"units": 4}, (VECTORS, VECTORS, LENGTHS)),
    "AttentionDecoder": (
        {"vocabulary": 9, "units": 6, "attention_units": 4},
        (IDS, VECTORS, LENGTHS),
    ),
    "CRF": ({"tags": 8}, (VECTORS, LENGTHS)),
    "CharacterCNN": ({"alphabet": 9, "embedding": 3, "filters": 4}, (IDS,)),
    "Dropout": ({"rate": 0.3}, (VECTORS,)),
    "HierarchicalSoftmax": ({"counts": [5, 3, 1, 1]}, (VECTORS,)),
    "LogMel": ({"sample_rate": 8000, "bands": 20}, (np.tile(VECTORS[:, 0], 50), 80 * LENGTHS)),
    "SpecAugment": ({"bands": 2, "frames": 3}, (VECTORS,)),
    "MultiHeadAttention": (
        {"units": 8, "heads": 2, "rotary": True},
        (VECTORS, np.tile(VECTORS, 2), np.ones((3, 5, 5), bool)),
    ),
    "Pooling": ({"mode": "attention"}, (VECTORS, LENGTHS)),
    "Recurrent": (
        {"kind": "gru", "units": 4, "backwards": True, "dropout": 0.1},
        (VECTORS, LENGTHS),
    ),
    "SequenceEncoder": ({"encoder": "transformer", "units": 8, "heads": 2}, (VECTORS, LENGTHS)),
    "TransformerBlock": ({"units": 8, "heads": 2, "causal": True}, (VECTORS, LENGTHS)),
    "TransformerDecoderBlock": ({"units": 8, "heads": 2}, (VECTORS, np.tile(VECTORS, 2), LENGTHS)),
    "WordDropout": ({"rate": 0.1, "rare_rate": 0.5, "first_rare": 4}, (IDS,)),
}
WITHOUT_GRADIENTS = {"CRF", "Dropout", "LogMel", "SampledSoftmax", "SpecAugment", "WordDropout"}


def first(outputs):
    return keras.tree.flatten(outputs)[0]


@pytest.mark.parametrize("name", sorted(set(layers.__all__) - {"SampledSoftmax"}))  # it is random
def test_a_layer_survives_a_saved_functional_model(name, tmp_path):
    config, arrays = CASES[name]
    inputs = [keras.Input(array.shape[1:], dtype=str(array.dtype)) for array in arrays]
    model = keras.Model(inputs, first(getattr(layers, name)(**config)(*inputs)))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(list(arrays)), model(list(arrays)))
    assert config.items() <= loaded.layers[-1].get_config().items()


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16"])
@pytest.mark.parametrize("name", sorted(set(layers.__all__) - WITHOUT_GRADIENTS))
def test_a_layer_has_finite_gradients_even_with_an_empty_row(name, policy):
    config, arrays = CASES[name]
    layer = getattr(layers, name)(**config, dtype=policy)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(first(layer(*map(tf.constant, arrays), training=True)) ** 2)
    sources = [variable.value for variable in layer.trainable_variables]
    gradients = tape.gradient(loss, sources, unconnected_gradients="zero")
    assert 0 < tf.linalg.global_norm(gradients) < np.inf


ENCODERS = ["rnn", "gru", "lstm", "transformer"]


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("kind", ENCODERS)
def test_padding_does_not_reach_the_encoders_outputs(kind, bidirectional):
    encoder = layers.SequenceEncoder(kind, 8, 2, bidirectional, heads=2, window=3)
    padded = encoder(VECTORS, np.array([5, 2, 4]))
    for row, length in [(1, 2), (2, 4)]:
        alone = encoder(VECTORS[row : row + 1, :length], np.array([length]))
        np.testing.assert_allclose(padded[row, :length], alone[0], atol=1e-5)


@pytest.mark.parametrize("kind", ENCODERS)
def test_reading_piece_by_piece_with_state_equals_reading_at_once(kind):
    encoder = layers.SequenceEncoder(kind, 8, 2, bidirectional=False, heads=2, window=2)
    state = encoder.initial_state(3)
    whole, _ = encoder(VECTORS, np.full(3, 5), state)
    for start, end in [(0, 1), (1, 4), (4, 5)]:
        part, state = encoder(VECTORS[:, start:end], np.full(3, end - start), state)
        np.testing.assert_allclose(part, whole[:, start:end], atol=1e-5)


def test_pooling_modes_against_numpy():
    def pooled(mode, bidirectional=False):
        return layers.Pooling(mode, bidirectional)(VECTORS, LENGTHS)[0].numpy()

    row = VECTORS[1, :2]
    np.testing.assert_allclose(pooled("mean")[1], row.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(pooled("max")[1], row.max(axis=0))
    np.testing.assert_allclose(pooled("last")[1], row[1])
    np.testing.assert_allclose(pooled("last", True)[1], [*row[1, :4], *row[0, 4:]])
    weights = layers.Pooling("attention")(VECTORS, LENGTHS)[1].numpy()
    np.testing.assert_allclose([weights[1, :2].sum(), weights[1, 2:].sum()], [1, 0], atol=1e-6)


def test_multi_head_attention_matches_keras():
    ours, theirs = layers.MultiHeadAttention(8, 2), keras.layers.MultiHeadAttention(2, 4)
    allowed = np.tril(np.ones((3, 5, 5), bool))
    ours.build(VECTORS.shape)
    theirs.build(VECTORS.shape, VECTORS.shape)
    query, query_bias, both, both_bias, *merge = ours.get_weights()
    (key, value), (key_bias, value_bias) = np.split(both, 2, 1), np.split(both_bias, 2)
    weights = [query, query_bias, key, key_bias, value, value_bias, *merge]
    theirs.set_weights([w.reshape(v.shape) for w, v in zip(weights, theirs.weights, strict=True)])
    np.testing.assert_allclose(
        ours(VECTORS, ours.remember(VECTORS), allowed)[0],
        theirs(VECTORS, VECTORS, attention_mask=allowed),
        atol=1e-5,
    )


def test_dropout_drops_its_rate_independently_and_keeps_the_mean():
    keras.utils.set_random_seed(1)
    layer, ones = layers.Dropout(0.3), np.ones((400, 256), "float32")
    one, two = (layer(ones, training=True).numpy() for _ in range(2))
    assert (one == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert one.mean() == pytest.approx(1, abs=0.01)
    for a, b in [(one, two), (one[1:], one[:-1]), (one[:, 1:], one[:, :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.015
    np.testing.assert_array_equal(layer(ones), ones)
