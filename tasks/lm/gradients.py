"""Measuring vanishing and exploding gradients."""

import numpy as np
import tensorflow as tf

from seqwright.tasks.lm.model import LanguageModel


def gradient_norms(model: LanguageModel, ids: np.ndarray) -> np.ndarray:
    """The gradient norm of the last token's loss with respect to each earlier embedding.

    `ids` is [batch, time]. The result is the geometric mean over the batch, nearest token first. It
    is 0 outside the model's context, or on underflow.
    """

    @tf.function(autograph=False)
    def gradients() -> tf.Tensor:
        embeddings = model.embed(ids[:, :-1])
        with tf.GradientTape() as tape:
            tape.watch(embeddings)
            logits, _ = model.from_embeddings(embeddings, model.encoder.initial_state(len(ids)))
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(ids[:, -1], logits[:, -1])
        return tape.gradient(loss, embeddings)

    norms = np.linalg.norm(gradients().numpy().astype(np.float64), axis=-1)
    with np.errstate(divide="ignore"):
        return np.exp(np.log(norms).mean(axis=0))[::-1]
