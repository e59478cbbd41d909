"""The language model's batches and loss: running text as parallel streams, lists by item."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import (
    ArrayCache,
    Batches,
    BucketedBatches,
    Encoded,
)
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.data.vocabulary import PAD, RESERVED
from seqwright.shared.text import text_ops
from seqwright.shared.text.word_vectors import WordTable
from seqwright.shared.training.losses import masked_sum
from seqwright.tasks.lm.batching import BpttBatches, item_chunks
from seqwright.tasks.lm.config import LmConfig
from seqwright.tasks.lm.engine import ScratchEngine
from seqwright.tasks.lm.features import tokenize
from seqwright.tasks.lm.model import LanguageModel
from seqwright.tasks.lm.records import LmVocabulary, Passage
from seqwright.tasks.lm.serving import lm_serving

MAX_ITEM_TOKENS = 1024
"""Longer list items are trained on in chunks, to bound a step's memory."""


class LmLearner(Learner[Passage]):
    def __init__(self, config: LmConfig, vocabulary: LmVocabulary) -> None:
        self._config, self._vocabulary = config, vocabulary
        self._table = text_ops.lookup_table(vocabulary.tokens)
        self.model = LanguageModel(config.model, len(vocabulary.tokens), vocabulary.counts)

    def word_table(self) -> WordTable:
        return WordTable(
            self._vocabulary.tokens.entries, self.model.embed.embeddings, self.model.init_stddev
        )

    def on_train_begin(self, train: Split[Passage]) -> None:
        """Initialise the output bias to a Zipf prior, so that early steps need not learn it."""
        ranks = np.maximum(np.arange(len(self._vocabulary.tokens)) - RESERVED, 0) + 3
        if not self.model.tree:  # an untrained Huffman tree already has this prior
            self.model.bias.assign(-np.log(ranks))

    def batches(self, train: Split[Passage]) -> Batches:
        cache = ArrayCache(self._encode(train))
        if self._vocabulary.is_list:
            return BucketedBatches(cache, self._config.training)
        return BpttBatches(cache, self._config.training)

    def initial_state(self, rows: int) -> Sequence[Tensor]:
        return () if self._vocabulary.is_list else self.model.encoder.initial_state(rows)

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        """Truncated backpropagation: the state crosses between batches, the gradient does not."""
        inputs, targets = batch["ids"][:, :-1], batch["ids"][:, 1:]
        initial = state or self.model.encoder.initial_state(tf.shape(inputs)[0])
        losses, final = self.model.training_loss(inputs, targets, initial)
        return masked_sum(losses, tf.not_equal(targets, PAD))._replace(state=final if state else ())

    def serving(self) -> Serving:
        engine = ScratchEngine(self.model, self._table, self._vocabulary)
        return lm_serving(engine, self._config.decoding)

    def _encode(self, train: Split[Passage]) -> Iterator[Encoded]:
        ends = int(self._vocabulary.is_list)
        for chunk in chunks(train, 1024):
            tokens = tokenize(tf.constant([p.text for p in chunk]), self._vocabulary.tokenizer)
            rows = text_ops.rows(tf.ragged.map_flat_values(self._table.lookup, tokens))
            for passage, ids in zip(chunk, rows, strict=True):
                padded = np.pad(ids, ends, constant_values=self._vocabulary.newline)
                for part in item_chunks(padded, MAX_ITEM_TOKENS) if ends else [padded]:
                    yield passage.origin, {"ids": part}
