"""Constrained decoding: steering the beam search so that it writes each stand-in once."""

import re
from typing import Any

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.decoding.beam import BeamStep
from seqwright.tasks.translation.pieces import LEARNT_STAND_INS
from seqwright.tasks.translation.records import PAD, TranslationVocabulary

BONUS = 4.0
"""Added to the log-probability of a stand-in that is due. It keeps a beam alive that has one in a
plausible place, and is too small to force one in where it makes no sense."""
_FORBIDDEN = -1e4
_ANYWHERE, _AFTER_SPACE, _AFTER_UNKNOWN, _AFTER_STAND_IN = range(4)


def constrained(step: BeamStep, vocabulary: TranslationVocabulary) -> BeamStep:
    """A step that returns biased log-probabilities. Its state gains which slots are written,
    [rows, stand-ins], and its context gains the `Slots`."""
    unknown, space = vocabulary.special_ids.unk, vocabulary.pieces.written.get("▁", -1)
    biases = _biases(vocabulary)

    def constrained_step(last: Tensor, state: Any, context: Any) -> tuple[Tensor, Any]:
        (state, written), (context, slots) = state, context
        logits, state = step(last, state, context)
        beams = tf.shape(last)[0] // tf.shape(slots.ids)[0]
        ids, positional = (tf.gather(part, tf.range(tf.size(last)) // beams) for part in slots)
        just_written = tf.equal(ids, last[:, None])
        written |= just_written

        place = tf.where(tf.equal(last, space), _AFTER_SPACE, _ANYWHERE)
        place = tf.where(tf.equal(last, unknown), _AFTER_UNKNOWN, place)
        place = tf.where(tf.reduce_any(just_written, axis=1), _AFTER_STAND_IN, place)
        log_probs = tf.nn.log_softmax(logits) + tf.gather(biases, place)

        waiting = tf.cumsum(tf.cast(positional & ~written, tf.int32), axis=1, exclusive=True)
        is_due = ~written & ~(positional & (waiting > 0))
        bias = tf.where(is_due, BONUS, _FORBIDDEN)
        if vocabulary.pieces.stand_ins.keys() <= {*LEARNT_STAND_INS}:
            bias -= _FORBIDDEN  # `biases` forbids them all, so lift that for the source's own
        cells = tf.stack(
            [tf.broadcast_to(tf.range(tf.size(last))[:, None], tf.shape(ids)), ids], -1
        )
        log_probs = tf.tensor_scatter_nd_add(
            log_probs, tf.maximum(cells, 0), tf.where(ids >= 0, bias, 0.0)
        )
        return log_probs, (state, written)

    return constrained_step


def _biases(vocabulary: TranslationVocabulary) -> np.ndarray:
    """[places, vocabulary]. The unknown token may only start a word, where it can be mended."""
    pieces, unknown = vocabulary.pieces, vocabulary.special_ids.unk
    biases = np.zeros((4, vocabulary.size), np.float32)
    biases[_AFTER_UNKNOWN] = _FORBIDDEN
    for piece, id in pieces.written.items():
        if piece[0].islower():
            biases[_AFTER_UNKNOWN, id] = 0
        if re.match("[A-Za-z0-9_-]", piece):  # it would run into the literal
            biases[_AFTER_STAND_IN, id] = _FORBIDDEN
        if piece in LEARNT_STAND_INS:
            biases[:, id] += _FORBIDDEN
    biases[:, [PAD, unknown]] = _FORBIDDEN
    if pieces.lacking_capitals:
        biases[_AFTER_SPACE, unknown] = 0
    return biases
