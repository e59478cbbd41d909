"""How far back a prediction's gradient reaches: the vanishing and exploding gradient, measured."""

import numpy as np
import tensorflow as tf

from seqwright.tasks.lm.model import LanguageModel


def gradient_reach(model: LanguageModel, ids: np.ndarray) -> np.ndarray:
    """The size of the gradient of the last token's loss at each earlier token's vector.

    `ids` is [rows, time]. The result starts with the token just before the last, and is the
    geometric mean over the rows. It is 0 where the model cannot see, or float32 runs out.
    """

    @tf.function(autograph=False)
    def gradients() -> tf.Tensor:
        vectors = model.embed(ids[:, :-1])
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            logits, _ = model.from_vectors(vectors, model.encoder.initial_state(len(ids)))
            loss = tf.nn.sparse_softmax_cross_entropy_with_logits(ids[:, -1], logits[:, -1])
        return tape.gradient(loss, vectors)

    sizes = np.linalg.norm(gradients().numpy().astype(np.float64), axis=-1)
    with np.errstate(divide="ignore"):
        return np.exp(np.log(sizes).mean(axis=0))[::-1]
