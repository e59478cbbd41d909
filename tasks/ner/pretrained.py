"""The tagger on a pretrained encoder. A word is tagged by its first piece (Devlin et al. 2019).

The words are found as for any tagger, and only then cut into pieces, so offsets need no piece.
"""

from collections.abc import Mapping

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from seqwright.shared.contract import OnnxGraphs, Tensor
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.export.runtime import padded_rows
from seqwright.shared.layers import CRF, Dropout
from seqwright.shared.models.protocols import TextEncoder
from seqwright.shared.models.registry import Backbone
from seqwright.shared.models.weights import Weights
from seqwright.shared.models.windows import SlidingWindows
from seqwright.shared.tokenizers.base import Tokenizer, make_tokenizer
from seqwright.shared.training.logistic import Features, Standardizer, fit_logistic
from seqwright.tasks.ner.config import NerConfig
from seqwright.tasks.ner.learner import TaggerLearner
from seqwright.tasks.ner.model import distillation_loss, tagging_loss
from seqwright.tasks.ner.onnx_graphs import tagger_graphs
from seqwright.tasks.ner.records import NerVocabulary, TaggedExample
from seqwright.tasks.ner.tags import OUTSIDE, TagSet, is_span_tag, to_spans

_STAND_INS = {"B": "BI", "I": "IMB", "E": "ELIMB", "S": "SUBI"}
"""For each prefix of ours, those of a checkpoint that can take its place, the best first."""
_UNLIKELY = 10.0
PROBE_EXAMPLES, PROBE_WORDS, PROBE_C = 1000, 10_000, 5.0
"""The most that a new head is first fitted on, and the inverse strength of its penalty."""


class PieceFeaturizer:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.tables = self.tokenizer.tables

    def __call__(self, words: Tensor, first_words: Tensor) -> dict[str, Tensor]:
        """Ragged by sentence: `pieces`, and for `words` the place of each one's first, from 1."""
        pieces = self.tokenizer.tokenize_words(words)
        has_none = tf.cast(tf.equal(pieces.row_lengths(), 0), tf.int64)  # a control character
        filler = tf.fill([tf.reduce_sum(has_none)], self.tokenizer.special_ids.unk)
        pieces = tf.concat([pieces, tf.RaggedTensor.from_row_lengths(filler, has_none)], axis=1)
        sentences = tf.RaggedTensor.from_row_starts(pieces + 1, first_words, validate=False)
        flat = sentences.merge_dims(1, 2)
        place = pieces.row_starts() - tf.gather(flat.row_starts(), sentences.value_rowids())
        return {"pieces": flat, "words": sentences.with_values(tf.cast(place + 1, tf.int32))}


class PretrainedTagger(keras.Model):
    def __init__(self, encoder: SlidingWindows, vocabulary: NerVocabulary, dropout: float) -> None:
        super().__init__()
        self.tag_set, self.lenient = vocabulary.tag_set, vocabulary.lenient
        self.encoder = encoder
        self.transform = encoder.network.token_head()
        self.drop = Dropout(dropout)
        self.emit = keras.layers.Dense(
            len(self.tag_set.tags), kernel_initializer="zeros", dtype="float32"
        )
        self.crf = CRF(len(self.tag_set.tags), self.tag_set.legal_transitions())

        self.emit.build((None, None, encoder.network.units))
        self.built = True

    def call(self, ids: Mapping[str, Tensor], training: bool = False) -> Tensor:
        """The featurizer's ids to emissions [batch, words, tags]."""
        return self.emissions(self.piece_logits(ids["pieces"], training), ids["words"])

    def emissions(self, piece_logits: Tensor, words: Tensor) -> Tensor:
        emissions = tf.gather(piece_logits, ops.maximum(words - 1, 0), batch_dims=1)
        return self._let_insides_open(emissions) if self.lenient else emissions

    def piece_logits(self, pieces: Tensor, training: bool = False) -> Tensor:
        def head(hidden: Tensor, lengths: Tensor) -> Tensor:
            return self.emit(self.drop(self.transform(hidden, lengths), training=training))

        return self.encoder.per_piece(pieces, head, self.emit.units, training)

    def summed_loss(self, ids: Mapping[str, Tensor]) -> Tensor:
        emissions = self({name: ids[name] for name in ("pieces", "words")}, training=True)
        loss = tagging_loss(self.crf, emissions, ids)
        return loss + distillation_loss(emissions, ids) if "probabilities" in ids else loss

    def word_states(self, pieces: Tensor, words: Tensor) -> Tensor:
        """[words, units]: what `emit` reads for each word of the batch."""
        states = self.encoder.per_piece(pieces, self.transform, self.encoder.network.units)
        return tf.gather(states, ops.maximum(words - 1, 0), batch_dims=1)[words > 0]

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


class PretrainedLearner(TaggerLearner):
    def __init__(self, config: NerConfig, vocabulary: NerVocabulary, backbone: Backbone) -> None:
        tokenizer, dropout = make_tokenizer(backbone.tokenizer), config.model.dropout
        super().__init__(config, vocabulary, PieceFeaturizer(tokenizer))
        network = backbone.build(TextEncoder, dropout, config.training.frozen_layers)
        encoder = SlidingWindows(network, tokenizer.special_ids)
        self.model = PretrainedTagger(encoder, vocabulary, dropout)

    def fit_head(self, train: Split[TaggedExample]) -> None:
        """A new head starts as a linear probe, so that its first gradients do not distort the
        encoder (Kumar et al. 2022)."""
        if self.model.emit.kernel.numpy().any() or not self._config.training.probe:
            return
        examples = train.sample(PROBE_EXAMPLES)
        examples = examples[:: 1 + sum(map(len, examples)) // PROBE_WORDS]
        sentences = sorted(
            (ids for _, ids in self._encode(examples)), key=lambda x: len(x["pieces"])
        )
        ids = tf.TensorSpec([None, None], tf.int32)
        word_states = tf.function(self.model.word_states, [ids, ids], autograph=False)
        states = np.concatenate(
            [
                word_states(
                    *(padded_rows([each[name] for each in group]) for name in ("pieces", "words"))
                )
                for group in chunks(sentences, 32)
            ]
        )
        tags = np.concatenate([sentence["tags"] for sentence in sentences])
        standardizer, targets = Standardizer(states), np.eye(self.model.emit.units)[tags]
        smoothed = (
            0.98 * targets + 0.02 / targets.shape[1]
        )  # keeps a tag that the sample lacks in reach
        (kernel,), bias = fit_logistic([Features(standardizer(states))], smoothed, c=PROBE_C)
        standardizer.add_to(self.model.emit, kernel, bias)

    def onnx_graphs(self) -> OnnxGraphs:
        return tagger_graphs(self.model, self._vocabulary)

    def head_weights(self) -> list[keras.Variable]:
        return [*self.model.emit.weights, *self.model.crf.weights]

    def load_checkpoint(self, weights: Weights) -> None:
        model, theirs = self.model, weights.checkpoint.labels
        model.encoder.network.load_checkpoint(weights)
        model.transform.load_checkpoint(weights)
        if model.tag_set.labels:
            outputs, penalties = _sources(model.tag_set, theirs)
            weights.load_outputs(model.emit, model.transform.classifier, len(theirs), outputs)
            model.emit.bias.assign_sub(penalties)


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
