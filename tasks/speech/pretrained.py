"""The recogniser on a pretrained audio encoder, with a linear CTC head."""

import keras

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import Dropout
from seqwright.shared.models.protocols import AudioEncoder
from seqwright.shared.models.registry import Backbone
from seqwright.shared.models.weights import Weights
from seqwright.shared.tokenizers.ctc import read_symbols
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.learner import SpeechLearner
from seqwright.tasks.speech.records import SpeechVocabulary


class PretrainedRecogniser(keras.Model):
    def __init__(self, encoder: AudioEncoder, symbols: int, dropout: float) -> None:
        super().__init__()
        self.autocast = False  # 16 bits are too few for the samples
        self.encoder, self.drop = encoder, Dropout(dropout)
        small = keras.initializers.RandomNormal(0, 0.02)
        self.emit = keras.layers.Dense(symbols, kernel_initializer=small, dtype="float32")
        self.lm_weights = self.add_weight((2,), "zeros", "float32", trainable=False, name="lm")
        self.emit.build((None, None, encoder.units))
        self.built = True

    def call(self, audio: Tensor, lengths: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """[batch, samples] to logits [batch, frames, symbols], and each row's frames."""
        hidden, frames = self.encoder(audio, lengths, training=training)
        return self.emit(self.drop(hidden, training=training)), frames


class PretrainedLearner(SpeechLearner):
    def __init__(
        self, config: SpeechConfig, vocabulary: SpeechVocabulary, backbone: Backbone
    ) -> None:
        dropout = config.model.dropout
        encoder = backbone.build(AudioEncoder, dropout, config.training.frozen_layers)
        model = PretrainedRecogniser(encoder, len(vocabulary.alphabet), dropout)
        super().__init__(config, vocabulary, model)

    def load_checkpoint(self, weights: Weights) -> None:
        self.model.encoder.load_checkpoint(weights)
        if (checkpoint := weights.checkpoint).has_head("CTC"):
            outputs = [index for _, index in read_symbols(checkpoint)]
            size = max(checkpoint.config["vocab_size"], max(outputs) + 1)
            weights.load_outputs(self.model.emit, "lm_head", size, outputs)
