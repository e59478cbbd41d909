"""What training a classifier involves, whatever its network: labels, bags and calibration."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import ArrayCache, BucketedBatches, Encoded
from seqwright.shared.data.examples import Split, map_chunks
from seqwright.shared.export.runtime import Export
from seqwright.shared.text import text_ops
from seqwright.shared.training.losses import cross_entropy
from seqwright.shared.training.transfer import copy_outputs
from seqwright.tasks.sentiment import calibration
from seqwright.tasks.sentiment.bag import CountNgrams, TfIdf
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.probe import Probe
from seqwright.tasks.sentiment.records import (
    Classification,
    Labelled,
    SentimentVocabulary,
    label_key,
    with_phrases,
)


class ClassifierLearner(Learner[Labelled]):
    usual_scales: tuple[float, float]
    """Of the network's logits and of the bags', before calibration."""
    _serving: Serving

    def __init__(self, config: SentimentConfig, vocabulary: SentimentVocabulary) -> None:
        self._config, self._vocabulary, self._balance = config, vocabulary, config.model.balance

    @abstractmethod
    def features(self, texts: Tensor) -> dict[str, Tensor]:
        """Ragged ids [batch, ...] for the model, by the names of its arguments."""

    @abstractmethod
    def logits(self, batch: Mapping[str, Tensor]) -> Tensor: ...

    @abstractmethod
    def ngram_counters(self) -> list[CountNgrams]:
        """One for each of the model's bags."""

    def embeddings(self, examples: Sequence[Labelled]) -> np.ndarray:
        """[examples, units], from a network that is of use before training."""
        return np.zeros((len(examples), 0), np.float32)

    def probe(self, examples: Sequence[Labelled], embeddings: np.ndarray | None = None) -> Probe:
        embeddings = self.embeddings(examples) if embeddings is None else embeddings
        texts, targets = (
            [e.text for e in examples],
            self._vocabulary.targets(examples, self._balance),
        )
        bags = [
            TfIdf(texts, *pair) for pair in zip(self.ngram_counters(), self.model.bags, strict=True)
        ]
        offsets = np.zeros(targets.values.shape, np.float32)
        if embeddings.size:
            offsets += self.model.classify(embeddings).numpy()
        return Probe(examples, targets, embeddings, bags, offsets)

    def copy_head(self, earlier: Self) -> None:
        names, earlier_names = (list(map(label_key, x._vocabulary.labels)) for x in (self, earlier))
        copy_outputs(self.model.classify, names, earlier.model.classify, earlier_names)

    def batches(self, train: Split[Labelled]) -> BucketedBatches:
        return BucketedBatches(ArrayCache(self.encoded(train)), self._config.training)

    def encoded(self, train: Split[Labelled]) -> Iterator[Encoded]:
        is_soft = any(example.probabilities for example in train)
        for encoded in map_chunks(
            lambda group: list(self._encode(group, is_soft)), with_phrases(train), 2048
        ):
            yield from encoded

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        logits, target, weights = self.logits(batch), batch["target"][:, 0], batch["weight"][:, 0]
        if self._vocabulary.multi_label:
            each = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(target, tf.float32), logits)
            losses = tf.reduce_sum(each, axis=1)
        elif target.dtype.is_floating:
            losses = -tf.reduce_sum(target * tf.nn.log_softmax(logits), axis=1)
        else:
            losses = cross_entropy(target, logits)
        return Loss(tf.reduce_sum(losses * weights), tf.math.count_nonzero(weights))

    def calibrate(self, dev: Sequence[Labelled]) -> None:
        if known := [example for example in dev if self._vocabulary.knows(example)]:
            rows = Export(self._serving.signatures).rows("explain", text=[e.text for e in known])
            paths = ("network_logits", "bag_logits")
            self.calibrate_on(known, np.array([[row[p] for row in rows] for p in paths], float))

    def calibrate_on(
        self, examples: Sequence[Labelled], logits: np.ndarray
    ) -> list[Classification]:
        """Fit all that follows the two paths' held-out `logits`, and return their answers."""
        model, vocabulary = self.model, self._vocabulary
        targets = vocabulary.targets(examples, self._balance)
        removed_prior = -np.log(vocabulary.class_weights(self._balance))
        usual = calibration.Calibration(np.array(self.usual_scales), removed_prior)
        fitted = calibration.calibrate(logits, targets, usual)
        model.logit_scales.assign(fitted.logit_scales)
        model.prior.assign(fitted.prior)
        scores = fitted.scores(logits, vocabulary.multi_label)
        if vocabulary.multi_label:
            model.thresholds.assign(calibration.fit_thresholds(scores, targets.values))
        elif self._balance:
            model.class_weights.assign(calibration.fit_class_weights(scores))

        chosen, confidence = (x.numpy() for x in model.choose(tf.constant(scores, tf.float32)))
        if steps := vocabulary.precision_steps:
            is_right = np.all(chosen == targets.values, axis=1)
            model.precisions.assign(calibration.fit_precisions(confidence, is_right, steps))
        return list(map(vocabulary.answer, (e.text for e in examples), scores, chosen))

    def serving(self) -> Serving:
        return self._serving

    def _encode(self, examples: Sequence[Labelled], is_soft: bool) -> Iterator[Encoded]:
        ids = self.features(tf.constant([example.text for example in examples]))
        values, weights, multi_label = self._vocabulary.targets(examples, self._balance)
        targets = values if multi_label else values.argmax(axis=1).astype(np.int32)
        if is_soft:
            targets = self._vocabulary.soft_targets(examples)
        columns = zip(examples, targets, weights, *map(text_ops.rows, ids.values()), strict=True)
        for example, target, weight, *rows in columns:
            gold = {"target": target[None], "weight": weight[None]}
            yield example.origin, dict(zip(ids, rows, strict=True)) | gold
