"""The captioner's batches and loss."""

from collections.abc import Iterator, Mapping, Sequence

import keras_hub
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
from seqwright.shared.data.examples import Split
from seqwright.shared.data.vocabulary import PAD
from seqwright.shared.errors import Origin
from seqwright.shared.export.runtime import Export
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.training.losses import cross_entropy, masked_sum
from seqwright.tasks.captions.builder import RANDOM
from seqwright.tasks.captions.config import CaptionsConfig
from seqwright.tasks.captions.grids import FeatureCache
from seqwright.tasks.captions.model import Captioner
from seqwright.tasks.captions.records import MAX_WORDS, CaptionsVocabulary, ImageExample
from seqwright.tasks.captions.serving import caption_serving


class CaptionsLearner(Learner[ImageExample]):
    def __init__(self, config: CaptionsConfig, vocabulary: CaptionsVocabulary) -> None:
        assert vocabulary.encoder
        self._config, self._vocabulary = config, vocabulary
        self.model = Captioner(config.model, vocabulary.encoder, len(vocabulary.words))
        self._serving = caption_serving(self.model, vocabulary, config)

    def on_train_begin(self, train: Split[ImageExample]) -> None:
        if self.model.spec != RANDOM:
            checkpoint = Checkpoint.find(self.model.spec.source)
            checkpoint.fetch()
            loaded = keras_hub.models.ResNetBackbone.from_preset(str(checkpoint.folder))
            self.model.resnet.set_weights(loaded.get_weights())

    def batches(self, train: Split[ImageExample]) -> Batches:
        grids = FeatureCache(train).compute_once(Export(self._serving.signatures))
        if not self.model.mean.numpy().any():  # a warm start keeps its statistics
            self.model.fit_scaler(grids.read(np.arange(0, len(train), 1 + len(train) // 300)))
        return FeatureBatches(
            BucketedBatches(ArrayCache(self._encode(train)), self._config.training), grids
        )

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        previous, targets = batch["words"][:, :-1], batch["words"][:, 1:]
        logits, _ = self.model(batch["grid"], previous, training=True)
        return masked_sum(cross_entropy(targets, logits), tf.not_equal(targets, PAD))

    def serving(self) -> Serving:
        return self._serving

    def _encode(self, train: Split[ImageExample]) -> Iterator[Encoded]:
        for number, example in enumerate(train):
            for ids in map(self._vocabulary.encode, example.captions):
                if len(ids) <= MAX_WORDS + 2:
                    yield (
                        example.place,
                        {"words": np.array(ids, np.int32), "image": np.array([number])},
                    )


class FeatureBatches(Batches):
    """Batches of captions, in which each image's number is replaced by its grid."""

    def __init__(self, captions: Batches, grids: FeatureCache) -> None:
        self._captions, self._grids, self.per_epoch = captions, grids, captions.per_epoch

    def read(self, index: int, shard: Shard = WHOLE) -> Arrays:
        batch = self._captions.read(index, shard)
        return {"words": batch["words"], "grid": self._grids.read(batch["image"][:, 0])}

    def origins(self, index: int) -> Sequence[Origin]:
        return self._captions.origins(index)
