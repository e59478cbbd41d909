"""The date translator: an encoder over characters and an attention decoder."""

import keras

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import AttentionDecoder, SequenceEncoder
from seqwright.shared.layers.sequences import lengths_of
from seqwright.tasks.dates.config import DatesModel
from seqwright.tasks.dates.records import SYMBOLS, DatesVocabulary


class DateTranslator(keras.Model):
    def __init__(self, config: DatesModel, vocabulary: DatesVocabulary) -> None:
        super().__init__()
        self.embed = keras.layers.Embedding(
            len(vocabulary.characters), config.character_size, keras.initializers.RandomNormal(0, 1)
        )
        self.encoder = SequenceEncoder.from_settings(config)
        self.decoder = AttentionDecoder(
            len(SYMBOLS),
            config.decoder_units,
            config.attention_units,
            config.decoder,
            config.dropout,
        )

        self.embed.build()
        self.encoder.build((None, None, config.character_size))
        self.decoder.build((None, None), (None, None, self.encoder.width))
        self.built = True

    def encode(self, characters: Tensor, training: bool = False) -> Tensor:
        """Ids [batch, time] to the memory that the decoder attends to, [batch, time, width]."""
        return self.encoder(self.embed(characters), lengths_of(characters), training=training)

    def call(
        self, characters: Tensor, previous: Tensor, training: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Teacher forcing on the decoder inputs `previous` [batch, steps].

        Returns logits [batch, steps, symbols] and attention weights [batch, steps, time].
        """
        memory = self.encode(characters, training)
        return self.decoder(previous, memory, lengths_of(characters), training=training)[:2]
