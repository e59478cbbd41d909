"""The tagger: word, spelling and casing features, an encoder, and a CRF (Lample et al. 2016)."""

from collections.abc import Mapping

import keras
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import CRF, CharacterCNN, Dropout, SequenceEncoder, WordDropout
from seqwright.shared.layers.sequences import length_mask, lengths_of
from seqwright.tasks.ner.config import NerModel
from seqwright.tasks.ner.features import CASINGS, SPELLING
from seqwright.tasks.ner.records import NerVocabulary

CASING_SIZE = 12


class Tagger(keras.Model):
    def __init__(self, config: NerModel, vocabulary: NerVocabulary) -> None:
        super().__init__()
        self.trains_paths = config.head == "crf"
        words, tag_set = vocabulary.words, vocabulary.tag_set
        self.forget = WordDropout(config.word_dropout, config.rare_word_dropout, words.first_rare)
        self.words = keras.layers.Embedding(len(words), config.word_size)
        self.spelling = CharacterCNN(
            len(vocabulary.characters), config.character_size, config.filters
        )
        self.casing = keras.layers.Embedding(len(CASINGS) + 1, CASING_SIZE)
        self.drop = Dropout(config.dropout)
        self.encoder = SequenceEncoder.from_settings(config)
        self.emit = keras.layers.Dense(len(tag_set.tags), dtype="float32")
        self.crf = CRF(len(tag_set.tags), tag_set.legal_transitions())

        self.words.build()
        self.casing.build()
        self.spelling.build((None, None, SPELLING))
        self.encoder.build((None, None, config.word_size + config.filters + CASING_SIZE))
        self.emit.build((None, None, self.encoder.width))
        self.built = True

    def call(self, ids: Mapping[str, Tensor], training: bool = False) -> Tensor:
        """The featurizer's ids, each [batch, time, ...], to emissions [batch, time, tags]."""
        features = [
            self.words(self.forget(ids["words"], training=training)),
            self.spelling(ids["characters"]),
            self.casing(ids["casing"]),
        ]
        inputs = self.drop(ops.concatenate(features, axis=-1), training=training)
        encoded = self.encoder(inputs, lengths_of(ids["words"]), training=training)
        return self.emit(self.drop(encoded, training=training))

    def surprise(self, emissions: Tensor, tags: Tensor, lengths: Tensor) -> Tensor:
        """The negative log-likelihood of `tags`, summed over the batch.

        The softmax head leaves the CRF's transitions at zero. Decoding still goes through the CRF,
        which then does nothing but forbid illegal tags.
        """
        if self.trains_paths:
            return -ops.sum(self.crf.log_likelihood(emissions, tags, lengths))
        each = ops.sparse_categorical_crossentropy(tags, emissions, from_logits=True)
        return ops.sum(ops.where(length_mask(lengths, tags), each, 0.0))
