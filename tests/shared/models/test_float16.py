import keras
import numpy as np
import pytest
import tensorflow as tf


@pytest.mark.parametrize("name", ["translation-t5", "translation-flan"])
def test_t5_follows_float32_where_its_residual_stream_is_too_large_for_float16(
    name, tiny, converted, request
):
    spec, full = converted("translation", tiny(name))
    for block in (*full.model.encoder, *full.model.decoder):
        attentions = filter(None, (block.self_attention, block.cross_attention))
        for dense in (*(attention.o for attention in attentions), block.feed_out):
            dense.kernel.assign(dense.kernel * 1e6)
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    keras.config.set_dtype_policy("mixed_float16")
    half = spec.learner()
    half.model.set_weights(full.model.get_weights())

    def logits_and_gradient(model):
        ids = tf.constant([[5, 9, 7, 1], [8, 1, 0, 0]])
        with tf.GradientTape() as tape:
            logits = tf.cast(model(ids, ids)[0], tf.float32)
            loss = tf.reduce_sum(keras.ops.sparse_categorical_crossentropy(ids, logits, True))
        return logits.numpy(), tape.gradient(loss, model.encoder[0].feed_in.kernel.value).numpy()

    for ours, exact in zip(*map(logits_and_gradient, (half.model, full.model)), strict=True):
        assert np.linalg.norm(ours - exact) < 0.05 * np.linalg.norm(exact)
