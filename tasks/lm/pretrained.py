"""Fine-tuning a pretrained language model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import ArrayCache, Batches, BucketedBatches, Encoded
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.layers.attention import causal_mask
from seqwright.shared.models.protocols import CausalLM
from seqwright.shared.models.registry import Backbone
from seqwright.shared.models.weights import Weights
from seqwright.shared.text import text_ops
from seqwright.shared.tokenizers.base import make_tokenizer
from seqwright.shared.tokenizers.byte_level import ByteLevelTokenizer
from seqwright.shared.training.losses import masked_sum
from seqwright.tasks.lm.batching import WindowBatches, item_chunks
from seqwright.tasks.lm.config import TRAINED_LAYERS, LmConfig
from seqwright.tasks.lm.pretrained_engine import PretrainedEngine
from seqwright.tasks.lm.records import LmVocabulary, Passage
from seqwright.tasks.lm.serving import lm_serving


class PretrainedLmLearner(Learner[Passage]):
    """Its batches hold each id plus 1, as 0 is padding there and a token to the model."""

    def __init__(self, config: LmConfig, vocabulary: LmVocabulary, backbone: Backbone) -> None:
        self._config, self._is_list, self._size = (
            config,
            vocabulary.is_list,
            backbone.config["vocab_size"],
        )
        self._tokenizer = cast(ByteLevelTokenizer, make_tokenizer(backbone.tokenizer))
        frozen = config.training.frozen_layers
        # As the end of a slice, a negative number counts from the top.
        self.model: Any = backbone.build(
            CausalLM, config.model.dropout, -TRAINED_LAYERS if frozen is None else frozen
        )

    def load_checkpoint(self, weights: Weights) -> None:
        self.model.load_checkpoint(weights)

    def batches(self, train: Split[Passage]) -> Batches:
        training = self._config.training
        span = min(training.span, self.model.max_length)
        cache = ArrayCache(self._encode(train, span))
        if self._is_list:
            return BucketedBatches(cache, training)
        return WindowBatches(cache, training.model_copy(update={"span": span}))

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        ids = tf.maximum(batch["ids"] - 1, 0)
        rows, steps = tf.unstack(tf.shape(ids[:, 1:]))
        caches, mask = self.model.empty_caches(rows), causal_mask(steps, steps)
        hidden, _ = self.model(ids[:, :-1], tf.range(steps)[None], caches, mask, training=True)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
            ids[:, 1:], self.model.logits(hidden)
        )
        return masked_sum(losses, batch["ids"][:, 1:] > 0)

    def serving(self) -> Serving:
        engine = PretrainedEngine(self.model, self._tokenizer, self._size, self._is_list)
        return lm_serving(engine, self._config.decoding)

    def _encode(self, train: Split[Passage], span: int) -> Iterator[Encoded]:
        end = self._tokenizer.special_ids.eos
        for chunk in chunks(train, 1024):
            rows = text_ops.rows(self._tokenizer(tf.constant([p.text for p in chunk])))
            for passage, ids in zip(chunk, rows, strict=True):
                parts = (
                    item_chunks(np.pad(ids, 1, constant_values=end), span)
                    if self._is_list
                    else [ids]
                )
                yield from ((passage.origin, {"ids": part + 1}) for part in parts)
