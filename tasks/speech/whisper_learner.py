"""Fine-tuning Whisper: teacher forcing on the transcripts as they were written."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Loss, Tensor
from seqwright.shared.models.protocols import Transcriber
from seqwright.shared.models.registry import Backbone
from seqwright.shared.models.weights import Weights
from seqwright.shared.tokenizers.byte_level import ByteLevelTokenizer
from seqwright.shared.tokenizers.specs import ByteLevelSpec
from seqwright.shared.training.losses import cross_entropy, masked_sum
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.learner import AudioLearner
from seqwright.tasks.speech.records import Clip, SpeechVocabulary
from seqwright.tasks.speech.whisper_search import listen
from seqwright.tasks.speech.whisper_serving import whisper_serving


class WhisperLearner(AudioLearner):
    def __init__(
        self, config: SpeechConfig, vocabulary: SpeechVocabulary, backbone: Backbone
    ) -> None:
        assert isinstance(backbone.tokenizer, ByteLevelSpec)
        self._tokenizer = ByteLevelTokenizer(backbone.tokenizer)
        model = backbone.build(Transcriber, config.model.dropout, config.training.frozen_layers)
        serving = whisper_serving(model, self._tokenizer, config.decoding)
        super().__init__(config, vocabulary, model, serving)

    def load_checkpoint(self, weights: Weights) -> None:
        self.model.load_checkpoint(weights)

    def target_text(self, clip: Clip) -> str:
        """Capitals throughout are a corpus's convention, and no spelling to learn."""
        return clip.written if clip.written and not clip.written.isupper() else clip.transcript

    def labels(self, text: str) -> np.ndarray:
        """The ids plus 1, so that 0 can be the padding."""
        ids = self._tokenizer(tf.constant([text and f" {text}"])).flat_values.numpy()
        room = self.model.max_length - 5
        return np.append(ids, self.model.special.end)[:room].astype(np.int32) + 1

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        model, targets = self.model, tf.maximum(batch["labels"] - 1, 0)
        memories = model.memories(model.encode(batch["audio"], training=True))
        languages, language = self._vocabulary.languages, self._config.decoding.language
        opening = listen(model, memories, languages.index(language) if language else -1).tokens
        caches = [memory.emptied() for memory in memories]
        previous = tf.concat([opening, targets[:, :-1]], axis=1)
        hidden = model.decode(previous, caches, memories, training=True)[0]
        hidden = hidden[:, -tf.shape(targets)[1] :]
        logits = model.logits(tf.reshape(hidden, [-1, hidden.shape[-1]]))
        losses = cross_entropy(tf.reshape(targets, [-1]), logits)
        return masked_sum(losses, tf.reshape(batch["labels"] > 0, [-1]))
