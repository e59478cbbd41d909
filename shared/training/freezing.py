"""Embedding lookup with frozen rows."""

import keras
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.data.vocabulary import UNKNOWN


def embed(embedding: keras.layers.Embedding, ids: Tensor, frozen: Tensor | None) -> Tensor:
    """The vectors of `ids` [batch, time]. Where `frozen` is true, the row gets no gradient, unless
    word dropout has put the unknown word there."""
    vectors = embedding(ids)
    if frozen is None:
        return vectors
    frozen &= ops.not_equal(ids, UNKNOWN)
    return ops.where(frozen[:, :, None], ops.stop_gradient(vectors), vectors)
