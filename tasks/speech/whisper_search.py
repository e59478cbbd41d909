"""Transcribing windows with a `Transcriber`: the language, the search, and each token's time."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.decoding.beam import Search, beam_search
from seqwright.shared.decoding.monotonic import first_frames
from seqwright.shared.layers.attention import KVCache
from seqwright.shared.models.protocols import Transcriber
from seqwright.tasks.speech.records import SAMPLE_RATE
from seqwright.tasks.speech.windows import SILENCE_LEVEL

FEW_TOKENS = 12
"""A window with no more, or with at most one a second, is sparse."""
_PERIODS = np.arange(1, 65, dtype=np.int32)
_REPEATS = 2 * _PERIODS + 10
"""A loop is this many tokens that each equal the one a period before."""
_HISTORY = int(_PERIODS[-1] + _REPEATS[-1])


class Heard(NamedTuple):
    tokens: Tensor
    """Ragged [windows, tokens], as are the frames."""
    first_frames: Tensor
    end_frames: Tensor
    language: Tensor
    """[windows]: the index among the model's languages."""
    no_speech: Tensor
    confidence: Tensor
    """The geometric mean of the tokens' probabilities."""
    is_cut_short: Tensor
    """Whether the search ran into a loop, or out of positions."""


class Opening(NamedTuple):
    """What the model makes of each window before it writes."""

    tokens: Tensor
    """[windows, time]: those that open a transcript."""
    language: Tensor
    language_probability: Tensor
    """Of the likeliest, whichever was asked for."""
    no_speech: Tensor


def listen(model: Transcriber, memories: list[KVCache], language: Tensor) -> Opening:
    """A `language` of -1 is found."""
    special, rows = model.special, tf.shape(memories[0].key)[0]
    start, task = tf.fill([rows, 1], special.start), tf.tile([special.task], [rows, 1])
    with warnings.catch_warnings(action="ignore"):  # Keras doubts a softmax over a single token
        hidden = model.decode(start, _emptied(memories), memories)[0]
    probabilities = tf.nn.softmax(model.logits(hidden[:, 0]))
    no_speech = probabilities[:, special.no_speech]
    if not (ids := list(special.languages.values())):
        return Opening(tf.concat([start, task], 1), tf.zeros([rows], tf.int32), 1.0, no_speech)
    of_languages = tf.gather(probabilities, ids, axis=1)
    chosen = tf.where(language < 0, tf.argmax(of_languages, 1, tf.int32), language)
    tokens = tf.concat([start, tf.gather(ids, chosen)[:, None], task], 1)
    return Opening(tokens, chosen, tf.reduce_max(of_languages, axis=1), no_speech)


def _is_invented(
    opening: Opening, mean_log_prob: Tensor, is_sparse: Tensor, loops: Tensor
) -> Tensor:
    """Whisper's own rule is no speech above 0.6 and a mean log-probability below -1. Over music
    and noise that lets a few unsure tokens through, in a language that the model cannot tell."""
    is_doubted = opening.no_speech > 0.6
    is_unclear = (opening.no_speech > 0.02) & (opening.language_probability < 0.7)
    is_stray = loops | ((mean_log_prob < -0.5) & is_sparse)
    return (is_doubted & (mean_log_prob < -1)) | ((is_doubted | is_unclear) & is_stray)


def transcribe_windows(
    model: Transcriber,
    audio: Tensor,
    lengths: Tensor,
    language: Tensor,
    hint: Tensor,
    width: Tensor,
) -> Heard:
    """`hint` is tokens that the model takes for what was said before."""
    special, rows = model.special, tf.shape(audio)[0]
    encoded = tf.map_fn(  # one by one, as a window's attention scores take 70 MB and more
        lambda samples: model.encode(samples[None])[0], audio, parallel_iterations=2
    )
    memories = model.memories(encoded)
    opening = listen(model, memories, language)
    hint = tf.concat([[special.previous], hint], 0)[: tf.size(hint) + tf.minimum(tf.size(hint), 1)]
    prompt = tf.concat([tf.tile([hint], [rows, 1]), opening.tokens[:, :-1]], axis=1)
    caches = model.decode(prompt, _emptied(memories), memories)[2]

    level = tf.where(tf.sequence_mask(lengths, tf.shape(audio)[1]), audio, audio[:, :1])
    is_silent = tf.reduce_max(level, axis=1) - tf.reduce_min(level, axis=1) < SILENCE_LEVEL
    room = tf.minimum(model.max_length // 2, model.max_length - tf.shape(prompt)[1] - 1)
    blank_history = tf.tile([-1 - tf.range(_HISTORY)], [rows, 1])
    search = Search(special.task[-1], special.end, width, length_penalty=1.0)
    limits = tf.where(is_silent, 1, room)
    found = beam_search(_stepper(model), (caches, blank_history), memories, limits, search)
    tokens, ended = found.tokens[:, 0], found.ended[:, 0]
    mean_log_prob = found.log_probs[:, 0] / tf.cast(found.lengths[:, 0], tf.float32)

    counts = found.lengths[:, 0] - tf.cast(ended, tf.int32)
    latest = counts[:, None] + tf.range(_HISTORY)
    repeated = _repeated(tf.gather(tf.concat([blank_history, tokens], 1), latest, batch_dims=1))
    is_sparse = counts <= tf.maximum(FEW_TOKENS, lengths // SAMPLE_RATE)
    is_empty = is_silent | _is_invented(opening, mean_log_prob, is_sparse, repeated > 0)
    counts = tf.where(is_empty, 0, counts - repeated)

    attention = model.decode(tf.concat([opening.tokens[:, -1:], tokens], 1), caches, memories)[1]
    frames = _token_frames(attention, 1 + (lengths - 1) // model.stride, counts + 1)
    unpad = tf.RaggedTensor.from_tensor
    return Heard(
        unpad(tokens, counts),
        unpad(frames[:, :-1], counts),
        unpad(frames[:, 1:], counts),
        opening.language,
        opening.no_speech,
        tf.exp(mean_log_prob),
        ~is_empty & (~ended | (repeated > 0)),
    )


def _stepper(model: Transcriber) -> Any:
    special, size = model.special, model.special.never[-1] + 1
    masks = np.zeros((3, size), np.float32)  # for later tokens, for the first, and after a loop
    masks[:2, special.never] = masks[1, special.never_first] = masks[2] = -1e9
    masks[2, special.end] = 0

    def step(last: Tensor, state: Any, memories: list[KVCache]) -> tuple[Tensor, Any]:
        caches, history = state
        hidden, _, caches = model.decode(last[:, None], caches, memories)
        is_first = tf.cast(history[:, -1] < 0, tf.int32)
        history = tf.ensure_shape(tf.concat([history[:, 1:], last[:, None]], 1), [None, _HISTORY])
        kind = tf.where(_repeated(history) > 0, 2, is_first)
        return model.logits(hidden[:, 0]) + tf.gather(masks, kind), (caches, history)

    return step


def _repeated(history: Tensor) -> Tensor:
    """[rows]: how many of the last tokens only repeat earlier ones, if that is a loop; else 0."""
    back = np.arange(_REPEATS[-1], dtype=np.int32)
    latest = tf.gather(history, _HISTORY - 1 - back, axis=1)[:, None]
    earlier = tf.gather(history, _HISTORY - 1 - back - _PERIODS[:, None], axis=1)
    is_loop = tf.reduce_all(tf.equal(latest, earlier) | (back >= _REPEATS[:, None]), axis=2)
    return tf.reduce_max(tf.where(is_loop, _REPEATS, 0), axis=1)


def _token_frames(attention: Tensor, frames: Tensor, tokens: Tensor) -> Tensor:
    """[windows, steps]: where each token begins, by the attention [windows, heads, steps, frames]
    with which it was predicted. Each frame's weights are standardised over the tokens first."""
    frames = tf.maximum(frames, tokens)
    attention = attention[..., : tf.reduce_max(frames)]
    steps, width = tf.shape(attention)[2], tf.shape(attention)[3]
    attention *= tf.sequence_mask(frames, width, tf.float32)[:, None, None]
    attention /= tf.reduce_sum(attention, axis=3, keepdims=True) + 1e-12
    shares = tf.sequence_mask(tokens, steps, tf.float32) / tf.cast(tokens, tf.float32)[:, None]

    def mean(values: Tensor) -> Tensor:
        return tf.reduce_sum(values * shares[:, None, :, None], axis=2, keepdims=True)

    centred = attention - mean(attention)
    scores = tf.reduce_mean(centred * tf.math.rsqrt(mean(centred * centred) + 1e-20), axis=1)
    return first_frames(tf.transpose(scores, [0, 2, 1]), frames, tokens)


def _emptied(memories: list[KVCache]) -> list[KVCache]:
    return [memory.emptied() for memory in memories]
