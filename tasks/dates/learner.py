"""Feeding the date translator, with examples that are generated as training goes."""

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
from seqwright.tasks.dates.features import plain_characters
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
"""Turns `batch_tokens` into rows."""


class DatesLearner(Learner[WrittenDate]):
    def __init__(self, config: DatesConfig, vocabulary: DatesVocabulary) -> None:
        self._config, self._vocabulary = config, vocabulary
        self._table = text_ops.lookup_table(vocabulary.characters)
        self.model = DateTranslator(config.model, vocabulary)

    def batches(self, train: Split[WrittenDate]) -> "FreshBatches":
        return FreshBatches(train.sample(200_000), self._table, self._config)

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        symbols = batch["symbols"]
        logits, _ = self.model(batch["characters"], symbols[:, :-1], training=True)
        return masked_sum(cross_entropy(symbols[:, 1:], logits), tf.equal(symbols[:, :1], START))

    def serving(self) -> Serving:
        return date_serving(self.model, self._table, self._vocabulary, self._config.decoding)


class FreshBatches(Batches):
    """Each epoch is a new draw: generated examples, and some from the training split.

    The generated ones are what teaches a model of a user's few hundred pairs to refuse non-dates.
    """

    per_epoch = 100

    def __init__(self, given: Sequence[WrittenDate], table: Tensor, config: DatesConfig) -> None:
        self._given, self._table, self._config = given, table, config
        self._rows = max(1, config.training.batch_tokens // TYPICAL_LENGTH)
        self._epoch, self._batches = 0, self._draw(0)
        longest = np.array(
            [batch["characters"].shape[1] for batch, _ in self._batches] + [MAX_LENGTH]
        )
        self._widths = bucket_limits(longest, config.training.shapes)

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        batch = {name: shard.of(values) for name, values in self._drawn(index)[0].items()}
        length = batch["characters"].shape[1]
        extra = next(width for width in self._widths if width >= length) - length
        return {**batch, "characters": np.pad(batch["characters"], [(0, 0), (0, extra)])}

    def origins(self, index: int) -> list[Origin]:
        return self._drawn(index)[1]

    def _drawn(self, index: int) -> tuple[Arrays, list[Origin]]:
        epoch, position = divmod(index, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._draw(epoch)
        return self._batches[position]

    def _draw(self, epoch: int) -> list[tuple[Arrays, list[Origin]]]:
        random = Random(f"{self._config.training.seed} {epoch}")
        size = self.per_epoch * self._rows
        unseen = (example for example in generate(random) if split_of(example.text) == "train")
        examples = list(itertools.islice(unseen, round(size * self._config.model.generated)))
        examples += random.choices(self._given, k=size - len(examples))

        texts = tf.constant([example.text for example in examples])
        ids = tf.ragged.map_flat_values(self._table.lookup, plain_characters(texts))[:, :MAX_LENGTH]
        characters, lengths = text_ops.padded(ids).numpy(), ids.row_lengths().numpy()
        symbols = np.array(
            [[START, *map(SYMBOLS.index, e.transcript), END] for e in examples], np.int32
        )
        symbols[[len(example.text) > MAX_LENGTH for example in examples]] = 0  # refused in use too
        groups = np.split(np.argsort(lengths, kind="stable"), self.per_epoch)
        random.shuffle(groups)
        batches: list[tuple[Arrays, list[Origin]]] = []
        for rows in groups:
            width = max(1, lengths[rows].max())
            batch = {"characters": characters[rows, :width], "symbols": symbols[rows]}
            batches.append((batch, [examples[row].origin for row in rows]))
        return batches


def character_vocabulary(texts: Iterable[str]) -> Vocabulary:
    return Vocabulary.of(text_ops.count_pieces(texts, plain_characters), 5000, min_count=2)
