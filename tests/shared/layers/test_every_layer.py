"""Checks that every public layer must pass. test_fit.py trains, saves and loads each."""

import doctest

import keras
import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared import layers
from seqwright.shared.layers.attention import KVCache

PUBLIC = sorted(set(layers.__all__) - {"CRFLoss"})
RANDOM = np.random.default_rng(0)
VECTORS = RANDOM.normal(size=(3, 5, 8)).astype("float32")
LENGTHS = np.array([5, 2, 0], "int32")
GAPS = np.array([[1, 1, 1, 1, 1], [0, 1, 0, 1, 0], [1, 0, 1, 1, 1]], bool)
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
    "MultiHeadAttention": ({"units": 6, "heads": 3, "rotary": True}, (VECTORS, VECTORS, LENGTHS)),
    "Pooling": ({"mode": "attention"}, (VECTORS, LENGTHS)),
    "Recurrent": (
        {"kind": "gru", "units": 4, "backwards": True, "dropout": 0.1},
        (VECTORS, LENGTHS),
    ),
    "SampledSoftmax": ({"samples": 3}, (VECTORS, IDS, np.ones((9, 8)), np.zeros(9))),
    "SequenceEncoder": ({"encoder": "transformer", "units": 8, "heads": 2}, (VECTORS, LENGTHS)),
    "TransformerBlock": ({"units": 8, "heads": 2, "causal": True}, (VECTORS, LENGTHS)),
    "TransformerDecoderBlock": (
        {"units": 8, "heads": 2},
        (VECTORS, KVCache(*[VECTORS.reshape(3, 2, 5, 4)] * 2), LENGTHS),
    ),
    "WordDropout": ({"rate": 0.1, "rare_rate": 0.5, "first_rare": 4}, (IDS,)),
}
WITHOUT_GRADIENTS = {"CRF", "Dropout", "LogMel", "SampledSoftmax", "SpecAugment", "WordDropout"}


def first(outputs):
    return keras.tree.flatten(outputs)[0]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_in_a_layers_docstring_is_right(name):
    names = {"keras": keras, "np": np} | vars(layers)
    docstring = getattr(layers, name).__doc__
    example = doctest.DocTestParser().get_doctest(docstring, names, name, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


@pytest.mark.parametrize("name", PUBLIC)
def test_a_layer_keeps_its_config_and_predicts_the_shapes_of_its_outputs(name):
    config, arrays = CASES[name]
    layer = getattr(layers, name).from_config(getattr(layers, name)(**config).get_config())
    assert config.items() <= layer.get_config().items()
    inputs = keras.tree.map_structure(lambda x: keras.KerasTensor(x.shape, str(x.dtype)), arrays)
    symbolic, real = (keras.tree.flatten(layer(*given)) for given in (inputs, arrays))
    for predicted, output in zip(symbolic, real, strict=True):
        assert output.shape.is_compatible_with(predicted.shape)
        assert output.dtype == predicted.dtype


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: layers.Recurrent("LSTM", 4), "one of rnn, gru, lstm"),
        (lambda: layers.Pooling("average"), "one of attention, mean"),
        (lambda: layers.MultiHeadAttention(8, 3), "multiple of `heads`"),
        (lambda: layers.CRF(3, np.ones((3, 3))), r"shape \(4, 4\)"),
        (lambda: layers.CRF(3)(VECTORS), "to have value 3"),
        (lambda: layers.TransformerBlock(4, 2)(VECTORS), "to have value 4"),
        (lambda: layers.TransformerDecoderBlock(8, 2)(VECTORS, VECTORS), "source="),
        (lambda: layers.TransformerDecoderBlock(8, 2).key_values(keras.Input((5, 8))), "source="),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16"])
@pytest.mark.parametrize("name", sorted(set(PUBLIC) - WITHOUT_GRADIENTS))
def test_a_layer_has_finite_gradients_even_with_an_empty_row(name, policy):
    config, arrays = CASES[name]
    layer = getattr(layers, name)(**config, dtype=policy)
    inputs = keras.tree.map_structure(tf.constant, arrays)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(first(layer(*inputs, training=True)) ** 2)
    sources = [variable.value for variable in layer.trainable_variables]
    gradients = tape.gradient(loss, sources, unconnected_gradients="zero")
    assert 0 < tf.linalg.global_norm(gradients) < np.inf


ENCODERS = ["rnn", "gru", "lstm", "transformer"]


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("kind", ENCODERS)
def test_padding_does_not_reach_the_encoders_outputs(kind, bidirectional):
    encoder = layers.SequenceEncoder(kind, 8, 2, bidirectional, heads=2, window=3)
    by_lengths, by_mask = encoder(VECTORS, np.array([5, 2, 4])), encoder(VECTORS, mask=GAPS)
    np.testing.assert_allclose(by_lengths[1, :2], encoder(VECTORS[1:2, :2])[0], atol=1e-5)
    alone = encoder(VECTORS[2:, GAPS[2]])
    np.testing.assert_allclose(by_mask[2][GAPS[2]], alone[0], atol=1e-5)


@pytest.mark.parametrize("kind", ENCODERS)
def test_reading_piece_by_piece_with_state_equals_reading_at_once(kind):
    encoder = layers.SequenceEncoder(kind, 8, 2, bidirectional=False, heads=2, window=2)
    state = encoder.initial_state(3)
    whole, _ = encoder(VECTORS, np.full(3, 5), state)
    for start, end in [(0, 1), (1, 4), (4, 5)]:
        part, state = encoder(VECTORS[:, start:end], np.full(3, end - start), state)
        np.testing.assert_allclose(part, whole[:, start:end], atol=1e-5)


@pytest.mark.parametrize("kind", ["gru", "transformer"])
def test_a_keras_mask_is_heeded_beside_a_state(kind):
    encoder = layers.SequenceEncoder(kind, 8, bidirectional=False, heads=2, window=5)
    padded = keras.layers.Masking()(np.pad(VECTORS, [(0, 0), (2, 0), (0, 0)]))
    state = encoder.initial_state(3)
    outputs, _ = encoder(padded, state=state)
    np.testing.assert_allclose(outputs[:, 2:], encoder(VECTORS, state=state)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("padding", "row"),
    [({"lengths": LENGTHS}, VECTORS[1, :2]), ({"mask": GAPS}, VECTORS[1, GAPS[1]])],
)
def test_pooling_modes_against_numpy(padding, row):
    def pooled(mode, bidirectional=False):
        return layers.Pooling(mode, bidirectional)(VECTORS, **padding)[0].numpy()[1]

    np.testing.assert_allclose(pooled("mean"), row.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(pooled("max"), row.max(axis=0))
    np.testing.assert_allclose(pooled("last"), row[1])
    np.testing.assert_allclose(pooled("last", True), [*row[1, :4], *row[0, 4:]])
    weights = layers.Pooling("attention")(VECTORS, **padding)[1].numpy()[1]
    assert np.count_nonzero(weights) == 2
    assert weights.sum() == pytest.approx(1)


def test_multi_head_attention_matches_keras():
    ours = layers.MultiHeadAttention(6, 2)
    theirs = keras.layers.MultiHeadAttention(2, 3, output_shape=6)
    query, band = VECTORS[:, :4, :3], np.tri(4, 5, 1, dtype=bool)
    key_value = ours.key_values(VECTORS)  # before the layer is built
    outputs, _ = ours(query, VECTORS, attention_mask=band, memory_mask=GAPS)
    theirs.build(query.shape, VECTORS.shape)
    kernel, bias, both, both_bias, *merge = ours.get_weights()
    (key, value), (key_bias, value_bias) = np.split(both, 2, 1), np.split(both_bias, 2)
    weights = [kernel, bias, key, key_bias, value, value_bias, *merge]
    theirs.set_weights([w.reshape(v.shape) for w, v in zip(weights, theirs.weights, strict=True)])
    mask = band & GAPS[:, None]
    expected = theirs(query, VECTORS, attention_mask=mask)
    np.testing.assert_allclose(outputs, expected, atol=1e-5)
    np.testing.assert_allclose(ours.attend(query, key_value, mask)[0], expected, atol=1e-5)


def test_decoding_with_a_cache_equals_decoding_at_once():
    block = layers.TransformerDecoderBlock(8, 2)
    whole, *_ = block(VECTORS, source=VECTORS, source_mask=GAPS)
    memory, cache = block.key_values(VECTORS), None
    for start, end in [(0, 2), (2, 5)]:
        masks = {"source_mask": GAPS, "inputs_mask": np.ones((3, end - start), bool)}
        part, _, cache = block(VECTORS[:, start:end], memory, cache=cache, **masks)
        np.testing.assert_allclose(part, whole[:, start:end], atol=1e-5)


def test_dropout_drops_its_rate_independently_and_keeps_the_mean():
    keras.utils.set_random_seed(1)
    layer, ones = layers.Dropout(0.3), np.ones((400, 256), "float32")
    one, two = (layer(ones, training=True).numpy() for _ in range(2))
    assert (one == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert one.mean() == pytest.approx(1, abs=0.01)
    for a, b in [(one, two), (one[1:], one[:-1]), (one[:, 1:], one[:, :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.015
    np.testing.assert_array_equal(layer(ones), ones)
