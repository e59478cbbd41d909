"""The tagger: word, character and casing features, an encoder and a CRF (Lample et al. 2016)."""

from collections.abc import Mapping

import keras
from keras import ops
from keras.layers import Dense

from seqwright.shared.contract import Tensor
from seqwright.shared.data.vocabulary import UNKNOWN
from seqwright.shared.layers import CRF, CharacterCNN, Dropout, SequenceEncoder, WordDropout
from seqwright.shared.layers.sequences import IMPOSSIBLE, length_mask, lengths_of
from seqwright.shared.training.freezing import embed
from seqwright.shared.training.losses import cross_entropy, masked_sum
from seqwright.tasks.ner.config import NerModel
from seqwright.tasks.ner.features import CASINGS, WORD_CHARACTERS
from seqwright.tasks.ner.records import NerVocabulary

CASING_SIZE = 12
LM_VOCAB_SIZE = 1000
UNANNOTATED_LOG_WEIGHT = -0.2
"""Log-weight of an unannotated label relative to O. At 0, spurious entities would cost nothing."""


def tagging_loss(crf: CRF | None, emissions: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
    """The summed negative log-likelihood of the batch's `tags`: under `crf`, or else per token.

    With partial annotation, `also_allowed` [batch, 1, tags] masks the tags that an O may stand for.
    """
    tags, lengths = batch["tags"], lengths_of(batch["words"])
    if "also_allowed" not in batch:
        if crf:
            return -ops.sum(crf.log_likelihood(emissions, tags, lengths))
        return masked_sum(cross_entropy(tags, emissions), length_mask(lengths, tags)).total
    is_gold = ops.equal(tags[:, :, None], ops.arange(emissions.shape[-1]))
    is_possible = ops.equal(tags, 0)[:, :, None] & batch["also_allowed"]
    log_weights = ops.where(
        is_gold, 0.0, ops.where(is_possible, UNANNOTATED_LOG_WEIGHT, IMPOSSIBLE)
    )
    if crf:
        return -ops.sum(crf.partial_log_likelihood(emissions, log_weights, lengths))
    log_probs = ops.logsumexp(ops.log_softmax(emissions) + log_weights, axis=2)
    return masked_sum(-log_probs, length_mask(lengths, tags)).total


def distillation_loss(emissions: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
    """The summed cross-entropy against a teacher's `probabilities`, which are 0 without one."""
    return -ops.sum(batch["probabilities"] * ops.log_softmax(emissions))


class NeighbourGuesser(keras.layers.Layer):
    """An auxiliary language-modelling loss: each encoder direction predicts its next word.

    Entities are sparse, but this gives a training signal at every token (Rei 2017).
    """

    def __init__(self, words: int, units: int, directions: int) -> None:
        super().__init__()
        self.words = words
        self.heads = [
            keras.Sequential(
                [keras.Input((None, units)), Dense(48, "tanh"), Dense(words, dtype="float32")]
            )
            for _ in range(directions)
        ]
        self.built = True

    def call(self, encoded: Tensor, ids: Tensor) -> Tensor:
        """The summed cross-entropy. The target is UNKNOWN for rarer words, padding at the ends."""
        around = ops.pad(ops.where(ids < self.words, ids, UNKNOWN), [[0, 0], [1, 1]])
        halves = ops.split(encoded, len(self.heads), axis=-1)
        losses = [
            ops.sparse_categorical_crossentropy(neighbours, head(half), from_logits=True)
            for head, half, neighbours in zip(
                self.heads, halves, (around[:, 2:], around[:, :-2]), strict=False
            )
        ]
        return ops.sum(ops.where(ids > 0, sum(losses), 0.0))


class Tagger(keras.Model):
    def __init__(self, config: NerModel, vocabulary: NerVocabulary) -> None:
        super().__init__()
        self.uses_crf_loss = config.head == "crf"
        words, tag_set = vocabulary.words, vocabulary.tag_set
        self.forget = WordDropout(config.word_dropout, config.rare_word_dropout, words.first_rare)
        self.words = keras.layers.Embedding(len(words), config.word_size)
        self.spelling = CharacterCNN(
            len(vocabulary.characters), config.character_size, config.filters
        )
        self.casing = keras.layers.Embedding(len(CASINGS) + 1, CASING_SIZE)
        self.drop = Dropout(config.dropout)
        self.encoder = SequenceEncoder.from_settings(config)
        self.emit = Dense(len(tag_set.tags), dtype="float32")
        self.crf = CRF(len(tag_set.tags), tag_set.legal_transitions())
        # In a deeper stack or a transformer, each position has already seen its neighbours.
        can_use_lm = self.encoder.is_recurrent and config.layers == 1
        self.lm_loss_weight = config.guessing if can_use_lm else 0.0
        if self.lm_loss_weight:
            size, directions = min(LM_VOCAB_SIZE, len(words)), 1 + config.bidirectional
            self.guesser = NeighbourGuesser(size, config.units, directions)

        self.words.build()
        self.casing.build()
        self.spelling.build((None, None, WORD_CHARACTERS))
        self.encoder.build((None, None, config.word_size + config.filters + CASING_SIZE))
        self.emit.build((None, None, self.encoder.width))
        self.built = True

    def call(self, ids: Mapping[str, Tensor], training: bool = False) -> Tensor:
        """The featurizer's ids, each [batch, time, ...], to emissions [batch, time, tags]."""
        return self.emit(self.encode(ids, training))

    def encode(self, ids: Mapping[str, Tensor], training: bool) -> Tensor:
        features = [
            embed(self.words, self.forget(ids["words"], training=training), ids.get("frozen")),
            self.spelling(ids["characters"]),
            self.casing(ids["casing"]),
        ]
        inputs = self.drop(ops.concatenate(features, axis=-1), training=training)
        encoded = self.encoder(inputs, lengths_of(ids["words"]), training=training)
        return self.drop(encoded, training=training)

    def summed_loss(self, ids: Mapping[str, Tensor]) -> Tensor:
        """The negative log-likelihood of the tags, plus the auxiliary language-modelling loss.

        The softmax head leaves the CRF's transitions at zero. Decoding still goes through the CRF,
        which then does nothing but forbid illegal tags.
        """
        encoded = self.encode(ids, training=True)
        emissions = self.emit(encoded)
        loss = tagging_loss(self.crf if self.uses_crf_loss else None, emissions, ids)
        if self.lm_loss_weight:  # the LM head has a row for each word, too
            neighbours = ops.where(ids["frozen"], UNKNOWN, ids["words"])
            loss += self.lm_loss_weight * self.guesser(encoded, neighbours)
        return loss
