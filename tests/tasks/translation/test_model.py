import keras
import numpy as np
import pytest
import tensorflow as tf

from seqwright.shared.decoding.beam import Search, beam_search
from seqwright.shared.training.losses import cross_entropy
from seqwright.tasks.translation.config import TranslationModel
from seqwright.tasks.translation.learner import SamplingSchedule
from seqwright.tasks.translation.model import make_translator
from seqwright.tasks.translation.records import PAD, SPECIAL_IDS
from seqwright.tasks.translation.serving import shift_right

END = SPECIAL_IDS.eos
SOURCE = tf.constant([[5, 3, 8, 4, END], [7, END, 0, 0, 0], [6, 6, END, 0, 0]])
LIMITS = tf.constant([6, 3, 5])


@pytest.fixture(
    scope="module",
    params=[{}, {"architecture": "lstm"}, {"architecture": "gru", "attention_units": 0}],
    ids=str,
)
def model(request):
    keras.utils.set_random_seed(3)
    return make_translator(TranslationModel(units=16, encoder_layers=2, **request.param), 9)


def search(step, state, context, width):
    return tf.function(beam_search, autograph=False)(
        step, state, context, LIMITS, Search(PAD, END, width, 1.0)
    )


def test_cached_and_uncached_decoding_agree(model):
    def from_scratch(last, written, source):
        written = tf.concat([written, tf.cast(last, tf.float32)[:, None, None]], axis=1)
        logits, _ = model(tf.repeat(source, 3, axis=0), tf.cast(written[:, :, 0], tf.int32))
        return logits[:, -1], written

    cached = search(model.step, *model.encode(SOURCE), 3)
    uncached = search(from_scratch, tf.zeros([3, 0, 1]), SOURCE, 3)
    np.testing.assert_array_equal(cached.tokens, uncached.tokens)
    np.testing.assert_allclose(cached.log_probs, uncached.log_probs, atol=1e-4)


def test_width_one_is_greedy(model):
    beams = search(model.step, *model.encode(SOURCE), 1)
    for row, source in enumerate(SOURCE.numpy()):
        written = [PAD]
        while len(written) <= LIMITS[row] and END not in written:
            logits, _ = model(tf.constant([source[source > 0]]), tf.constant([written]))
            written.append(int(np.argmax(logits[0, -1])))
        assert beams.tokens[row, 0, : beams.lengths[row, 0]].numpy().tolist() == written[1:]


def test_the_decoder_cannot_see_what_it_is_to_write(model):
    one, other = (model(SOURCE[:1], shift_right(tf.constant([[4, 5, x, 7]]), 0))[0] for x in (3, 6))
    np.testing.assert_allclose(one[:, :3], other[:, :3], atol=1e-6)
    assert not np.allclose(one[:, 3], other[:, 3])


def test_label_smoothing_matches_keras():
    logits, target = np.random.default_rng(0).normal(size=(2, 3, 7)).astype("f"), [[1, 2, 6]] * 2
    theirs = keras.losses.categorical_crossentropy(np.eye(7)[target], logits, True, 0.2)
    np.testing.assert_allclose(cross_entropy(target, tf.constant(logits), 0.2), theirs, 1e-5)


def test_scheduled_sampling_starts_with_the_reference_and_rises():
    class Same:
        per_epoch = 10

        def read(self, index, shard):
            return {"target": np.ones((200, 100))}

    schedule = SamplingSchedule(Same(), 0.4, seed=0)
    shares = [schedule.read(index)["guessed"].mean() for index in (0, 20, 10_000)]
    assert shares == pytest.approx([0, 0.2, 0.4], abs=0.015)
