"""The recogniser's batches and loss, and the tuning of its LM fusion weights."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import ArrayCache, BucketedBatches, Encoded
from seqwright.shared.data.examples import Split
from seqwright.shared.export.runtime import Export
from seqwright.tasks.speech import audio
from seqwright.tasks.speech.augmenting import AugmentedBatches, Utterance, with_synthetic
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.ctc import ctc_loss
from seqwright.tasks.speech.ctc_recognition import CtcRecogniser
from seqwright.tasks.speech.predictor import SpeechPredictor
from seqwright.tasks.speech.records import FRAME, Clip, SpeechVocabulary
from seqwright.tasks.speech.serving import speech_serving
from seqwright.tasks.speech.tuning import tune_lm_weights


class AudioLearner(Learner[Clip]):
    """The batches, whatever the network."""

    def __init__(
        self, config: SpeechConfig, vocabulary: SpeechVocabulary, model: Any, serving: Serving
    ) -> None:
        self._config, self._vocabulary = config, vocabulary
        self.model, self._serving = model, serving

    def target_text(self, clip: Clip) -> str:
        return clip.transcript

    @abstractmethod
    def labels(self, text: str) -> np.ndarray:
        """Ids, of which none is 0."""

    def batches(self, train: Split[Clip]) -> AugmentedBatches:
        model, training = self._config.model, self._config.training
        clips = (clip for clip in train if not self._vocabulary.skip_reason(clip))
        decoded = (
            Utterance(audio.samples_of(clip), self.target_text(clip), clip.place, clip.speaker)
            for clip in clips
        )
        longest = max(clip.samples for clip in train if not self._vocabulary.skip_reason(clip))
        extended = with_synthetic(decoded, model.joined, longest, training.seed)
        cache = ArrayCache(map(self._encode, extended))
        return AugmentedBatches(BucketedBatches(cache, training), model, training.seed)

    def predictor(self) -> SpeechPredictor:
        return SpeechPredictor(Export(self._serving.signatures), self._config, self._vocabulary)

    def serving(self) -> Serving:
        return self._serving

    def _encode(self, utterance: Utterance) -> Encoded:
        needed = self._vocabulary.samples_needed(utterance.transcript)
        length = max(len(utterance.samples), needed)  # a join adds a space, which needs its frame
        samples = audio.as_pcm16(utterance.samples)
        return utterance.origin, {
            "audio": np.pad(samples, (0, length + -length % FRAME - len(samples))).reshape(
                -1, FRAME
            ),
            "extent": np.array([length, needed], np.int32),
            "labels": self.labels(utterance.transcript),
        }


class SpeechLearner(AudioLearner):
    """Of a network that is trained with CTC."""

    def __init__(
        self, config: SpeechConfig, vocabulary: SpeechVocabulary, model: keras.Model
    ) -> None:
        super().__init__(config, vocabulary, model, speech_serving(model, vocabulary))

    def labels(self, text: str) -> np.ndarray:
        return np.array(self._vocabulary.encode(text), np.int32)

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        lengths, labels = batch["lengths"][:, 0], batch["labels"]
        logits, frames = self.model(batch["audio"], lengths, training=True)
        losses = tf.where(lengths > 0, ctc_loss(logits, frames, labels), 0.0)
        return Loss(
            tf.reduce_sum(losses), tf.math.count_nonzero(labels) + tf.math.count_nonzero(lengths)
        )

    def on_train_end(self, dev: Sequence[Clip], is_trained: bool) -> None:
        export = Export(self._serving.signatures)
        recogniser = CtcRecogniser(export, self._config.decoding, self._vocabulary)
        self.model.lm_weights.assign(tune_lm_weights(recogniser, dev))
