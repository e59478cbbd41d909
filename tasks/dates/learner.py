"""The date translator's batches and loss, with examples generated on the fly."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from random import Random

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import WHOLE, Arrays, Batches, Shard, bucket_limits
from seqwright.shared.data.examples import Split
from seqwright.shared.data.splitting import split_of
from seqwright.shared.data.vocabulary import Vocabulary
from seqwright.shared.errors import Origin
from seqwright.shared.text import text_ops
from seqwright.shared.training.losses import cross_entropy, masked_sum
from seqwright.tasks.dates.config import DatesConfig
from seqwright.tasks.dates.features import to_characters
from seqwright.tasks.dates.generator import generate
from seqwright.tasks.dates.model import DateTranslator
from seqwright.tasks.dates.records import (
    END,
    MAX_LENGTH,
    START,
    SYMBOLS,
    DatesVocabulary,
    WrittenDate,
)
from seqwright.tasks.dates.serving import date_serving

TYPICAL_LENGTH = 32
"""Assumed characters per example, to convert `batch_tokens` to a batch size."""


class DatesLearner(Learner[WrittenDate]):
    def __init__(self, config: DatesConfig, vocabulary: DatesVocabulary) -> None:
        self._config, self._vocabulary = config, vocabulary
        self._table = text_ops.lookup_table(vocabulary.characters)
        self.model = DateTranslator(config.model, vocabulary)

    def batches(self, train: Split[WrittenDate]) -> "SyntheticBatches":
        return SyntheticBatches(train.sample(200_000), self._table, self._config)

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        symbols = batch["symbols"]
        logits, _ = self.model(batch["characters"], symbols[:, :-1], training=True)
        return masked_sum(cross_entropy(symbols[:, 1:], logits), tf.equal(symbols[:, :1], START))

    def serving(self) -> Serving:
        return date_serving(self.model, self._table, self._vocabulary, self._config.decoding)


class SyntheticBatches(Batches):
    """Batches resampled every epoch from synthetic examples and the training split.

    The synthetic ones teach the model to reject non-dates even when a user has only a few hundred
    pairs.
    """

    per_epoch = 100

    def __init__(self, train: Sequence[WrittenDate], table: Tensor, config: DatesConfig) -> None:
        self._examples, self._table, self._config = train, table, config
        self._batch_size = max(1, config.training.batch_tokens // TYPICAL_LENGTH)
        self._epoch, self._batches = 0, self._sample_epoch(0)
        longest = np.array(
            [batch["characters"].shape[1] for batch, _ in self._batches] + [MAX_LENGTH]
        )
        self._widths = bucket_limits(longest, config.training.shapes)

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        batch = {name: shard.slice(values) for name, values in self._batch_at(index)[0].items()}
        length = batch["characters"].shape[1]
        extra = next(width for width in self._widths if width >= length) - length
        return {**batch, "characters": np.pad(batch["characters"], [(0, 0), (0, extra)])}

    def origins(self, index: int) -> list[Origin]:
        return self._batch_at(index)[1]

    def _batch_at(self, index: int) -> tuple[Arrays, list[Origin]]:
        epoch, position = divmod(index, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._sample_epoch(epoch)
        return self._batches[position]

    def _sample_epoch(self, epoch: int) -> list[tuple[Arrays, list[Origin]]]:
        random = Random(f"{self._config.training.seed} {epoch}")
        size = self.per_epoch * self._batch_size
        unseen = (example for example in generate(random) if split_of(example.text) == "train")
        examples = list(itertools.islice(unseen, round(size * self._config.model.generated)))
        examples += random.choices(self._examples, k=size - len(examples))

        texts = tf.constant([example.text for example in examples])
        ids = tf.ragged.map_flat_values(self._table.lookup, to_characters(texts))[:, :MAX_LENGTH]
        characters, lengths = text_ops.padded(ids).numpy(), ids.row_lengths().numpy()
        symbols = np.array(
            [[START, *map(SYMBOLS.index, e.transcript), END] for e in examples], np.int32
        )
        symbols[[len(example.text) > MAX_LENGTH for example in examples]] = 0  # masks the loss
        groups = np.split(np.argsort(lengths, kind="stable"), self.per_epoch)
        random.shuffle(groups)
        batches: list[tuple[Arrays, list[Origin]]] = []
        for indices in groups:
            width = max(1, lengths[indices].max())
            batch = {"characters": characters[indices, :width], "symbols": symbols[indices]}
            batches.append((batch, [examples[row].origin for row in indices]))
        return batches


def character_vocabulary(texts: Iterable[str]) -> Vocabulary:
    return Vocabulary.from_counts(text_ops.count_tokens(texts, to_characters), 5000, min_count=2)
