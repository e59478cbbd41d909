"""The tagger on a pretrained encoder. A word is tagged by its first piece (Devlin et al. 2019).

The words are found as for any tagger, and only then cut into pieces, so offsets need no piece.
"""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seqwright.shared.contract import Tensor
from seqwright.shared.layers import CRF, Dropout
from seqwright.shared.layers.sequences import lengths_of
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.encoder_spec import EncoderSpec
from seqwright.shared.pretrained.tokenizers import make_tokenizer
from seqwright.shared.pretrained.weights import Weights
from seqwright.tasks.ner.config import NerConfig
from seqwright.tasks.ner.records import NerVocabulary
from seqwright.tasks.ner.tags import OUTSIDE, TagSet, is_span_tag, to_spans

_STAND_INS = {"B": "BI", "I": "IB", "E": "ELIB", "S": "SUBI"}
"""For each prefix of ours, those of a checkpoint that can take its place, the best first."""
_UNLIKELY = 10.0


class PieceFeaturizer:
    def __init__(self, base: EncoderSpec) -> None:
        self.tokenizer = make_tokenizer(base)
        self.tables = self.tokenizer.tables

    def __call__(self, words: Tensor, first_words: Tensor) -> dict[str, Tensor]:
        """Ragged by sentence: `pieces`, and for `words` the place of each one's first, from 1."""
        pieces = self.tokenizer(words)
        has_none = tf.cast(tf.equal(pieces.row_lengths(), 0), tf.int64)  # a control character
        filler = tf.fill([tf.reduce_sum(has_none)], self.tokenizer.unknown)
        pieces = tf.concat([pieces, tf.RaggedTensor.from_row_lengths(filler, has_none)], axis=1)
        sentences = tf.RaggedTensor.from_row_starts(pieces + 1, first_words, validate=False)
        flat = sentences.merge_dims(1, 2)
        place = pieces.row_starts() - tf.gather(flat.row_starts(), sentences.value_rowids())
        return {"pieces": flat, "words": sentences.with_values(tf.cast(place + 1, tf.int32))}


class PretrainedTagger(keras.Model):
    def __init__(self, config: NerConfig, vocabulary: NerVocabulary, tokenizer: Any) -> None:
        from seqwright.shared.pretrained.encoder import PretrainedEncoder  # slow to import

        super().__init__()
        assert vocabulary.base
        self.tag_set, self.lenient = vocabulary.tag_set, vocabulary.lenient
        ends, dropout = (tokenizer.first, tokenizer.last), config.model.dropout
        self.encoder = PretrainedEncoder(
            vocabulary.base, ends, config.training.frozen_layers, dropout
        )
        self.drop = Dropout(dropout)
        small = keras.initializers.RandomNormal(0, 0.02)
        self.emit = keras.layers.Dense(
            len(self.tag_set.tags), kernel_initializer=small, dtype="float32"
        )
        self.crf = CRF(len(self.tag_set.tags), self.tag_set.legal_transitions())

        self.emit.build((None, None, vocabulary.base.units))
        self.built = True

    def call(self, ids: Mapping[str, Tensor], training: bool = False) -> Tensor:
        """The featurizer's ids to emissions [batch, words, tags]."""

        def head(hidden: Tensor) -> Tensor:
            return self.emit(self.drop(hidden, training=training))

        of_pieces = self.encoder.per_piece(ids["pieces"], head, training)
        emissions = tf.gather(of_pieces, ops.maximum(ids["words"] - 1, 0), batch_dims=1)
        return self._let_insides_open(emissions) if self.lenient else emissions

    def summed_loss(self, ids: Mapping[str, Tensor], tags: Tensor) -> Tensor:
        emissions = self({name: ids[name] for name in ("pieces", "words")}, training=True)
        return -ops.sum(self.crf.log_likelihood(emissions, tags, lengths_of(ids["words"])))

    def load(self, weights: Weights, checkpoint: Checkpoint) -> None:
        from seqwright.shared.pretrained.encoder import HEADS

        self.encoder.load(weights)
        has_head = checkpoint.has_head("TokenClassification")
        weights.leave(r"pooler\." if has_head else HEADS)
        if has_head:
            rows, penalties = _sources(self.tag_set, checkpoint.labels)
            kernel, bias = weights.take_head("classifier", len(checkpoint.labels))
            weights.assign(self.emit.kernel, kernel[rows].T, "classifier.weight")
            weights.assign(self.emit.bias, bias[rows] - penalties, "classifier.bias")

    def _let_insides_open(self, emissions: Tensor) -> Tensor:
        """Where the likeliest tag is an I that continues nothing, swap its score with the B's.

        The best legal path is then the likeliest tag of each word, as conlleval would read them.
        """
        best = ops.argmax(emissions, axis=2)
        label = (best + 3) // 4  # the tags are O, then B, I, E and S of each label
        continues = ops.take(~self.tag_set.can_open(), best)
        is_stray = continues & ops.not_equal(label, ops.pad(label[:, :-1], [[0, 0], [1, 0]]))
        swapped = [0, *(((tag - 1) ^ 1) + 1 for tag in range(1, len(self.tag_set.tags)))]
        return ops.where(is_stray[:, :, None], ops.take(emissions, swapped, axis=2), emissions)


def _sources(tag_set: TagSet, theirs: list[str]) -> tuple[list[int], np.ndarray]:
    """For each of our tags, the checkpoint's output that scores it, and what to subtract."""
    if tag_set.plain:
        return list(map(theirs.index, tag_set.tags)), np.zeros(len(tag_set.tags))
    outputs = {
        (tag[0].upper(), to_spans([tag])[0].label) if is_span_tag(tag) else ("I", tag): index
        for index, tag in enumerate(theirs)
        if tag != OUTSIDE
    }
    rows, penalties = [theirs.index(OUTSIDE)], [0.0]
    for tag in tag_set.tags[1:]:
        prefix = next(p for p in _STAND_INS[tag[0]] + "ELSU" if (p, tag[2:]) in outputs)
        rows.append(outputs[prefix, tag[2:]])
        penalties.append(_UNLIKELY * ((prefix in "BSU") != (tag[0] in "BS")))
    return rows, np.array(penalties)
