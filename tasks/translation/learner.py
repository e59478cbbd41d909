"""The translator's batches and loss."""

from collections.abc import Iterator, Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import (
    WHOLE,
    ArrayCache,
    Arrays,
    Batches,
    BucketedBatches,
    Encoded,
    Shard,
)
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.errors import Origin
from seqwright.shared.models.weights import Weights
from seqwright.shared.text import text_ops
from seqwright.shared.training.losses import cross_entropy, masked_sum
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.copying import with_copies, with_stand_ins
from seqwright.tasks.translation.features import Tokenizer
from seqwright.tasks.translation.records import PAD, Sentence, SentencePair, TranslationVocabulary
from seqwright.tasks.translation.serving import shift_right, translation_serving


class TranslationLearner(Learner[Sentence]):
    def __init__(
        self, config: TranslationConfig, vocabulary: TranslationVocabulary, model: keras.Model
    ) -> None:
        self._config, self._vocabulary, self.model = config, vocabulary, model
        self._tokenizer = Tokenizer(vocabulary)

    def load_checkpoint(self, weights: Weights) -> None:
        self.model.load_checkpoint(weights)

    def batches(self, train: Split[Sentence]) -> Batches:
        pieces, seed = self._vocabulary.pieces, self._config.training.seed
        pairs = with_stand_ins(self._vocabulary.lengths.filter_pairs(train), pieces)
        if share := self._config.model.copying:
            pairs = with_copies(pairs, list(pieces.stand_ins), share, seed)
        encoded = (example for chunk in chunks(pairs, 2048) for example in self._encode(chunk))
        batches = BucketedBatches(ArrayCache(encoded), self._config.training)
        rate = self._config.model.scheduled_sampling
        return SamplingSchedule(batches, rate, seed) if rate else batches

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        source, target, bos = batch["source"], batch["target"], self._vocabulary.special_ids.bos
        previous = shift_right(target, bos)
        if "guessed" in batch:  # in two passes, which stay parallel (Mihaylova and Martins 2019)
            predicted = tf.argmax(self.model(source, previous, training=True)[0], -1, tf.int32)
            previous = shift_right(tf.where(batch["guessed"], predicted, target), bos)
        logits, _ = self.model(source, previous, training=True)
        losses = cross_entropy(target, logits, self._config.model.label_smoothing)
        return masked_sum(losses, tf.not_equal(target, PAD))

    def serving(self) -> Serving:
        return translation_serving(
            self.model, self._tokenizer, self._vocabulary, self._config.decoding
        )

    def _encode(self, pairs: Sequence[SentencePair]) -> Iterator[Encoded]:
        tokenizer = self._tokenizer
        sources = text_ops.rows(tokenizer.encode_sources(tf.constant([p.source for p in pairs])))
        targets = text_ops.rows(tokenizer.encode(tf.constant([p.target for p in pairs])))
        for pair, source, target in zip(pairs, sources, targets, strict=True):
            yield pair.origin, {"source": source, "target": target}


class SamplingSchedule(Batches):
    """Scheduled sampling: marks where the decoder reads its own prediction, not the gold token.

    The rate starts at 0, is half of `rate` after two epochs, and tends to it (Bengio et al. 2015).
    """

    def __init__(self, batches: Batches, rate: float, seed: int) -> None:
        self._batches, self._rate, self._seed = batches, rate, seed
        self.per_epoch = batches.per_epoch

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        batch, epochs = self._batches.read(index, shard), index / self.per_epoch
        random = np.random.default_rng([self._seed, index, 1 + shard.first])
        uniform = random.random(batch["target"].shape)
        return {**batch, "guessed": uniform < self._rate * epochs / (epochs + 2)}

    def origins(self, index: int) -> Sequence[Origin]:
        return self._batches.origins(index)
