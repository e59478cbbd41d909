"""The classifier on a pretrained encoder, beside a bag of n-grams of its tokenizer's ids.

The head is first fitted on the frozen encoder. If fine-tuning then does no better on the
development split, that split joins a last fit, which is calibrated by cross-validation.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seqwright.shared.console import say
from seqwright.shared.contract import HeldOutPredictions, OnnxGraphs, Tensor
from seqwright.shared.data.batching import Encoded
from seqwright.shared.data.examples import Split
from seqwright.shared.export.grouping import map_by_length
from seqwright.shared.export.runtime import Export
from seqwright.shared.export.signatures import TEXTS, signature
from seqwright.shared.layers import Dropout, Pooling
from seqwright.shared.models.protocols import TextEncoder
from seqwright.shared.models.registry import Backbone
from seqwright.shared.models.weights import LINEAR, Weights
from seqwright.shared.models.windows import PIECES_AT_ONCE, SlidingWindows
from seqwright.shared.text import text_ops
from seqwright.shared.tokenizers.base import make_tokenizer
from seqwright.shared.training.transfer import copy_weights
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.bag import CountNgrams
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.learner import ClassifierLearner
from seqwright.tasks.sentiment.model import Calibrated, NgramBag
from seqwright.tasks.sentiment.onnx_graphs import classifier_graphs
from seqwright.tasks.sentiment.probe import Penalty, Probe
from seqwright.tasks.sentiment.records import Labelled, SentimentVocabulary, even_sample
from seqwright.tasks.sentiment.serving import Explanation, classifier_serving

PROBE_CHARACTERS, PROBE_CHARACTERS_PER_MINUTE = 2_000_000, 150_000
"""The most text that is embedded for the head, and the same under `max_minutes`."""
DEV_EXAMPLES_PER_LABEL = 3


class SentencePooling(keras.layers.Layer):
    """From hidden states to a sentence embedding of length 1 (Reimers and Gurevych 2019)."""

    def __init__(self, mode: str) -> None:
        super().__init__(dtype="float32")
        self.first_only = mode == "cls"
        self.pool = None if self.first_only else Pooling(mode, dtype="float32")
        self.built = True

    def call(self, hidden: Tensor, lengths: Tensor) -> Tensor:
        pooled = self.pool(hidden, lengths)[0] if self.pool else hidden[:, 0]
        return ops.normalize(pooled)


class PretrainedClassifier(Calibrated):
    def __init__(
        self, encoder: SlidingWindows, vocabulary: SentimentVocabulary, dropout: float
    ) -> None:
        super().__init__(vocabulary)
        labels, embedding = max(len(vocabulary.labels), 1), vocabulary.embedding
        self.encoder = encoder
        self.pool = (
            SentencePooling(embedding.pooling) if embedding else encoder.network.sequence_head()
        )
        self.drop = Dropout(dropout, dtype="float32")
        self.classify = keras.layers.Dense(labels, kernel_initializer="zeros", dtype="float32")
        self.classify.build((None, encoder.network.units))
        self.buckets = vocabulary.piece_buckets
        self.bags = [NgramBag(self.buckets, vocabulary.bag_rows, labels)] if self.buckets else []
        self.built = True

    def embed(self, pieces: Tensor, training: bool = False) -> Tensor:
        return self.encoder.per_text(pieces, self.pool, training, self.pool.first_only)

    def call(self, pieces: Tensor, training: bool = False) -> Tensor:
        return self.classify(self.drop(self.embed(pieces, training), training=training))


class PretrainedLearner(ClassifierLearner):
    usual_scales = (1.0, 1.0)
    _probe: Probe
    _penalty: Penalty

    def __init__(
        self, config: SentimentConfig, vocabulary: SentimentVocabulary, backbone: Backbone
    ) -> None:
        super().__init__(config, vocabulary)
        self._tokenizer = tokenizer = make_tokenizer(backbone.tokenizer)
        dropout, embedding = config.model.dropout, vocabulary.embedding
        network = backbone.build(TextEncoder, dropout, config.training.frozen_layers)
        max_length = embedding.max_length if embedding else None
        encoder = SlidingWindows(network, tokenizer.special_ids, max_length)
        self.model = model = PretrainedClassifier(encoder, vocabulary, dropout)
        self._prompt = embedding.prompt if embedding else ""

        @signature(text=TEXTS)
        def embed(text: Tensor) -> dict[str, Tensor]:
            pieces = self.features(text)["pieces"]
            embeddings = map_by_length(
                lambda group: model.embed(text_ops.padded(tf.gather(pieces, group))),
                pieces.row_lengths(),
                PIECES_AT_ONCE,
                tf.zeros([0, network.units]),
            )
            return {"embedding": embeddings}

        @signature(text=TEXTS)
        def explanation(text: Tensor) -> Explanation:
            """As for the other classifier, but with no attention to show."""
            tokens, logits = features.tokenize(text), model.classify(embed(text)["embedding"])
            ngrams = [count(text, model.buckets) for count in self.ngram_counters()]
            bag_logits = model.bag_logits(ngrams, tf.shape(text)[0]) + tf.zeros_like(logits)
            return Explanation(tokens, tf.zeros_like(tokens, tf.float32), logits, bag_logits)

        self._embed = Export({"embed": embed})
        self._serving = classifier_serving(
            model, explanation, tokenizer.tables, vocabulary, config.decoding
        )

    def load_checkpoint(self, weights: Weights) -> None:
        model = self.model
        model.encoder.network.load_checkpoint(weights)
        if not self._vocabulary.embedding:
            model.pool.load_checkpoint(weights)
            weights.load([(model.classify, model.pool.classifier, LINEAR)])

    def onnx_graphs(self) -> OnnxGraphs:
        return classifier_graphs(self.model, self._vocabulary, self._config.decoding)

    def warm_start(self, earlier: Self) -> None:
        """A run's head is fitted anew, on its replayed data. A checkpoint's is the prior."""
        copy_weights(self.model.encoder, earlier.model.encoder)
        if not self._vocabulary.embedding:
            copy_weights(self.model.pool, earlier.model.pool)
        if not any(earlier._vocabulary.counts):
            self.copy_head(earlier)

    def fit_head(self, train: Split[Labelled]) -> None:
        if not self._config.training.probe:
            return
        minutes = self._config.training.max_minutes or np.inf
        limit = min(PROBE_CHARACTERS, PROBE_CHARACTERS_PER_MINUTE * minutes)
        examples = even_sample(lambda: train, limit)
        say(f"Fitting the head on the frozen encoder, for {len(examples):,} texts.")
        self._inherited = self.model.classify.get_weights()
        self._probe = self.probe(examples)
        self._penalty = self._probe.search()
        self._store(self._probe)

    def needs_fine_tuning(self, dev: Sequence[Labelled]) -> bool:
        """An encoder of sentences starts so well that any gain is small. With hardly an example of
        each label, chance would decide whether there is one."""
        embedding, examples = self._vocabulary.embedding, sum(len(e.labels) for e in dev)
        is_judgeable = examples >= DEV_EXAMPLES_PER_LABEL * len(self._vocabulary.labels)
        is_good = self._config.training.probe and embedding and embedding.is_trained
        return is_judgeable or not is_good

    def on_train_end(self, dev: Sequence[Labelled], is_trained: bool) -> HeldOutPredictions | None:
        if is_trained or not self._config.training.probe:
            return None
        say("The development split shows no gain from fine-tuning, and joins the last fit.")
        dev = [example for example in dev if self._vocabulary.knows(example)]
        self.model.classify.set_weights(self._inherited)
        embeddings = np.concatenate([self._probe.embeddings, self.embeddings(dev)])
        probe = self.probe([*self._probe.examples, *dev], embeddings)
        self._store(probe)
        rows, logits = probe.held_out(self._penalty)
        examples = [probe.examples[row] for row in rows]
        return HeldOutPredictions(examples, self.calibrate_on(examples, logits))

    def embeddings(self, examples: Sequence[Labelled]) -> np.ndarray:
        rows = self._embed.rows("embed", text=[example.text for example in examples])
        return np.reshape(
            [row["embedding"] for row in rows], (-1, self.model.encoder.network.units)
        )

    def ngram_counters(self) -> list[CountNgrams]:
        def count(texts: Tensor, buckets: int) -> features.Counts:
            pieces = self.features(texts)["pieces"]
            return features.id_ngram_counts(pieces.values, pieces.value_rowids(), buckets)

        return [count for _ in self.model.bags]

    def features(self, texts: Tensor) -> dict[str, Tensor]:
        texts = text_ops.valid_utf8(texts)
        return {"pieces": self._tokenizer(self._prompt + texts if self._prompt else texts) + 1}

    def logits(self, batch: Mapping[str, Tensor]) -> Tensor:
        return self.model(batch["pieces"], training=True)

    def _store(self, probe: Probe) -> None:
        (kernel, *of_bags), bias = probe.fit(self._penalty)
        probe.standardizer.add_to(self.model.classify, kernel, bias)
        for tf_idf, bag, kernel in zip(probe.bags, self.model.bags, of_bags, strict=True):
            tf_idf.store(bag, kernel)

    def _encode(self, examples: Sequence[Labelled], is_soft: bool) -> Iterator[Encoded]:
        """A step holds the activations of all its windows, so a text of more than two is learnt
        in parts, which share its weight."""
        two_windows = self.model.encoder.size + self.model.encoder.hop
        for origin, arrays in super()._encode(examples, is_soft):
            count = max(1, -(-len(arrays["pieces"]) // two_windows))
            for part in np.array_split(arrays["pieces"], count):
                yield origin, {**arrays, "pieces": part, "weight": arrays["weight"] / count}
