"""Each public layer in a Functional model, once with Keras's masks and once with lengths.

A case maps ids and their lengths to an output. The lengths are None when masks are to be used.
"""

import keras
import numpy as np
import pytest
from keras import ops

from seqwright.shared import layers

pytestmark = pytest.mark.filterwarnings("error:.*does not support masking")

UNITS = 4
IDS = np.array([[3, 1, 2, 4], [2, 4, 0, 0], [4, 0, 0, 0]], "int32")
LENGTHS = np.count_nonzero(IDS, axis=1).astype("int32")
LEFT_PADDED = np.array([np.roll(row, -n) for row, n in zip(IDS, LENGTHS, strict=True)])


@keras.saving.register_keras_serializable("tests")
class SampledHead(keras.layers.Layer):
    """Owns the output layer that `SampledSoftmax` takes as arguments."""

    def build(self, hidden_shape):
        self.table, self.bias = self.add_weight((5, UNITS)), self.add_weight((5,))
        self.softmax = layers.SampledSoftmax(3)

    def call(self, hidden, targets, training=False):
        if not training:  # something that is not random
            return ops.sum(hidden, axis=-1)
        return self.softmax(hidden, targets, ops.copy(self.table), ops.copy(self.bias))

    def compute_mask(self, hidden, previous_mask):
        """None of its own, so that the loss is masked only if `SampledSoftmax` passes a mask on."""


@keras.saving.register_keras_serializable("tests")
class SquaredError(keras.losses.Loss):
    """The distance from 1, summed over whatever follows the first two axes."""

    def call(self, _, outputs):
        return ops.sum((outputs - 1) ** 2, axis=tuple(range(2, len(outputs.shape))))


def embed(ids, lengths):
    unit_normal = keras.initializers.RandomNormal(0, 1)
    return keras.layers.Embedding(5, UNITS, unit_normal, mask_zero=lengths is None)(ids)


def attend(layer, ids, lengths):
    vectors = embed(ids, lengths)
    return layer(vectors, vectors, lengths)[0]


def attention_decoder(ids, lengths):
    decoder = layers.AttentionDecoder(5, UNITS, 3, "rnn", mask_zero=lengths is None)
    return decoder(ids, embed(ids, lengths), lengths)[0]


def character_cnn(ids, lengths):
    return layers.CharacterCNN(5, 2, UNITS, mask_zero=lengths is None)(ops.stack([ids] * 3, -1))


def log_mel(ids, lengths):
    audio = ops.sin(ops.cast(ops.repeat(ids, 6, axis=1), "float32"))
    layer = layers.LogMel(400, bands=2)
    if lengths is None:
        return layers.Pooling()(layer(audio, mask=ops.repeat(ids > 0, 6, axis=1))[0])[0]
    return layers.Pooling()(*layer(audio, 6 * lengths))[0]


def transformer_decoder_block(ids, lengths):
    vectors = embed(ids, lengths)
    return layers.TransformerDecoderBlock(UNITS, 2)(vectors, source=vectors, lengths=lengths)[0]


CASES = {
    "AdditiveAttention": lambda *x: attend(layers.AdditiveAttention(3), *x),
    "AttentionDecoder": attention_decoder,
    "CRF": lambda ids, n: layers.CRF(UNITS)(embed(ids, n), n),
    "CharacterCNN": character_cnn,
    "Dropout": lambda ids, n: layers.Dropout(0.3)(embed(ids, n)),
    "HierarchicalSoftmax": lambda ids, n: layers.HierarchicalSoftmax([3, 2, 1])(embed(ids, n)),
    "LogMel": log_mel,
    "MultiHeadAttention": lambda *x: attend(layers.MultiHeadAttention(6, 2), *x),
    "Pooling": lambda ids, n: layers.Pooling()(embed(ids, n), n)[0],
    "Recurrent": lambda ids, n: layers.Recurrent("gru", UNITS)(embed(ids, n), n)[1],
    "SampledSoftmax": lambda ids, n: SampledHead()(embed(ids, n), ids),
    "SequenceEncoder": lambda ids, n: layers.SequenceEncoder("transformer", UNITS, heads=2)(
        embed(ids, n), n
    ),
    "SpecAugment": lambda ids, n: layers.SpecAugment(1, 1, period=4)(embed(ids, n)),
    "TransformerBlock": lambda ids, n: layers.TransformerBlock(UNITS, 2, True)(embed(ids, n), n)[0],
    "TransformerDecoderBlock": transformer_decoder_block,
    "WordDropout": lambda ids, n: embed(layers.WordDropout(0.3, 0.3, 2)(ids), n),
}
WITH_ONE_OUTPUT_PER_ROW = {"LogMel", "Pooling", "Recurrent"}


def fit(name, masked):
    """The trained model, and its weights before training."""
    keras.utils.set_random_seed(0)
    ids, lengths = keras.Input((None,), dtype="int32"), keras.Input((), dtype="int32")
    model = keras.Model(
        ids if masked else [ids, lengths], CASES[name](ids, None if masked else lengths)
    )
    before, data = model.get_weights(), IDS if masked else [IDS, LENGTHS]
    if name == "CRF":
        loss, targets, weights = layers.CRFLoss(), IDS % UNITS, None
    else:
        loss, targets = SquaredError(reduction="sum"), np.zeros(len(IDS))
        weights = None if masked or name in WITH_ONE_OUTPUT_PER_ROW else (IDS > 0).astype(float)
    model.compile(keras.optimizers.SGD(0.01), loss, run_eagerly=not masked)  # tracing is slow
    model.fit(data, targets, sample_weight=weights, epochs=2, shuffle=False, verbose=0)
    return model, before


@pytest.mark.parametrize("name", sorted(set(layers.__all__) - {"CRFLoss"}))
def test_masks_and_lengths_train_alike_and_the_saved_model_takes_left_padding(name, tmp_path):
    (masked, before), (counted, _) = fit(name, masked=True), fit(name, masked=False)
    weights = zip(masked.weights, before, counted.get_weights(), strict=True)
    for variable, initial, expected in weights:
        np.testing.assert_allclose(variable, expected, atol=1e-5, err_msg=variable.path)
        assert not np.array_equal(variable, initial), variable.path

    masked.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    outputs, expected = loaded(LEFT_PADDED).numpy(), counted([IDS, LENGTHS]).numpy()
    if name not in WITH_ONE_OUTPUT_PER_ROW:
        outputs, expected = outputs[LEFT_PADDED > 0], expected[IDS > 0]
    np.testing.assert_allclose(outputs, expected, atol=1e-4)
