"""The `Engine` of a pretrained language model: a key-value cache over a sliding window.

When the window is full, its older half is dropped and the newer half is read again from position 0.
So what a token sees depends only on its place in its text, whether it is scored or generated.
"""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.decoding.beam import shape_invariant
from seqwright.shared.layers.attention import KVCache, causal_mask, split_heads
from seqwright.shared.models.protocols import CausalLM
from seqwright.shared.text import text_ops
from seqwright.shared.tokenizers.byte_level import ByteLevelTokenizer
from seqwright.tasks.lm.engine import GROUP_BUDGET, IDS

MAX_WINDOW = 8192
_PADDING = -1


class Window(NamedTuple):
    ids: Tensor
    """[rows, time], padded on the left."""
    caches: list[KVCache]


class PretrainedEngine:
    """An empty prompt, and each item of a list, starts with the end-of-text token."""

    scoring_tokens, has_long_tail = 1024, True

    def __init__(
        self, model: CausalLM, tokenizer: ByteLevelTokenizer, size: int, is_list: bool
    ) -> None:
        self._model, self._tokenizer, self._is_list = model, tokenizer, is_list
        self.tables, self.end = tokenizer.tables, tokenizer.special_ids.eos
        self._half = min(model.max_length, MAX_WINDOW) // 2
        self._chunk = math.gcd(self._half, 256)  # so that no chunk overshoots the window
        pieces = tokenizer.piece_bytes()
        pieces += [b""] * (size - len(pieces))
        self._empty = model.empty_caches(1)

        # So that the signatures share one graph of each.
        caches = tf.nest.map_structure(_cache_spec, self._empty)
        self._bytes = tf.function(
            lambda ids: tf.gather(pieces, ids), [tf.TensorSpec([None], tf.int32)], autograph=False
        )
        self._forward = tf.function(self._extend, [IDS, Window(IDS, caches)], autograph=False)
        self._read = tf.function(self._read_in_chunks, [IDS], autograph=False)

    def prompt_ids(self, texts: Tensor) -> Tensor:
        ids = self._tokenizer(text_ops.valid_utf8(texts))
        is_opened = tf.equal(ids.row_lengths(), 0) | self._is_list
        start = tf.ragged.boolean_mask(tf.fill([ids.nrows(), 1], self.end), is_opened[:, None])
        return tf.concat([start, ids], axis=1)

    def scored_tokens(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        ids = self._tokenizer(text_ops.valid_utf8(texts))
        if self._is_list:
            ids = tf.concat([ids, tf.fill([ids.nrows(), 1], self.end)], axis=1)
        return ids.with_values(self.names(ids.values)), ids

    def names(self, ids: Tensor) -> Tensor:
        """A token that is only a part of a character shows as U+FFFD."""
        ending = "\n" if self._is_list else "<|endoftext|>"
        return tf.where(tf.equal(ids, self.end), ending, text_ops.valid_utf8(self._pieces(ids)))

    def decode(self, ids: Tensor, prompts: Tensor) -> Tensor:
        return text_ops.valid_utf8(tf.strings.reduce_join(self._pieces(ids), axis=1))

    def log_probs(self, ids: Tensor) -> Tensor:
        inputs, targets = ids[:, :-1], ids[:, 1:]

        def score_chunk(log_probs: Tensor, window: Window) -> tuple[Tensor, Window]:
            part = slice(tf.shape(log_probs)[1], tf.shape(log_probs)[1] + self._chunk)
            hidden, window = self._forward(inputs[:, part], self._with_room(window))
            logits = self._model.logits(hidden)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(targets[:, part], logits)
            return tf.concat([log_probs, -losses], axis=1), window

        start = (tf.zeros([tf.shape(ids)[0], 0]), self._new_window(ids))
        return _loop(lambda done, _: tf.shape(done)[1] < tf.shape(targets)[1], score_chunk, start)[
            0
        ]

    def costs(self, lengths: Tensor) -> Tensor:
        """A row whose window will slide is generated alone."""
        return tf.where(lengths > 2 * self._half, GROUP_BUDGET, lengths)

    def prefill(self, ids: Tensor) -> Window:
        padded = tf.reverse(tf.reverse(ids, [1]).to_tensor(_PADDING), [1])
        slides = tf.maximum((tf.shape(padded)[1] - 1) // self._half - 1, 0)
        return self._read(padded[:, slides * self._half :])

    def step(self, last: Tensor, window: Window) -> tuple[Tensor, Window]:
        hidden, window = self._forward(last[:, None], self._with_room(window))
        return self._model.logits(hidden[:, 0]), window

    def writable(self, logits: Tensor) -> Tensor:
        return logits

    def pack(self, window: Window) -> Tensor:
        _, heads, _, size = self._empty[0].key.shape
        shape = [*tf.unstack(tf.shape(window.ids), 2), heads * size]
        parts = [
            tf.reshape(tf.transpose(x, [0, 2, 1, 3]), shape) for x in tf.nest.flatten(window.caches)
        ]
        return tf.concat([tf.cast(window.ids, tf.float32)[:, :, None], *parts], axis=2)

    def unpack(self, packed: Tensor) -> Window:
        _, heads, _, size = self._empty[0].key.shape
        ids, *parts = tf.split(packed, [1] + [heads * size] * 2 * len(self._empty), axis=2)
        caches = tf.nest.pack_sequence_as(self._empty, [split_heads(x, heads) for x in parts])
        return Window(tf.cast(ids[:, :, 0], tf.int32), caches)

    def _pieces(self, ids: Tensor) -> Tensor:
        return tf.reshape(self._bytes(tf.reshape(ids, [-1])), tf.shape(ids))

    def _new_window(self, ids: Tensor) -> Window:
        return Window(ids[:, :0], self._model.empty_caches(tf.shape(ids)[0]))

    def _with_room(self, window: Window) -> Window:
        is_full = tf.shape(window.ids)[1] >= 2 * self._half
        return tf.cond(is_full, lambda: self._read(window.ids[:, self._half :]), lambda: window)

    def _read_in_chunks(self, ids: Tensor) -> Window:
        def read_chunk(window: Window) -> tuple[Window]:
            return (self._forward(ids[:, tf.shape(window.ids)[1] :][:, : self._chunk], window)[1],)

        return _loop(
            lambda w: tf.shape(w.ids)[1] < tf.shape(ids)[1], read_chunk, (self._new_window(ids),)
        )[0]

    def _extend(self, new: Tensor, window: Window) -> tuple[Tensor, Window]:
        """The hidden states of the `new` ids, and the window with them."""
        ids, steps = tf.concat([window.ids, new], axis=1), tf.shape(new)[1]
        is_token = tf.not_equal(ids, _PADDING)
        positions = tf.cumsum(tf.cast(is_token, tf.int32), axis=1, exclusive=True)[:, -steps:]
        mask = causal_mask(steps, tf.shape(ids)[1]) & is_token[:, None]
        hidden, caches = self._model(tf.maximum(new, 0), positions, window.caches, mask)
        return hidden, Window(ids, caches)


def _cache_spec(part: Tensor) -> tf.TensorSpec:
    return tf.TensorSpec(shape_invariant(part))


def _loop(condition: Any, body: Any, start: Any) -> Any:
    invariants = tf.nest.map_structure(_invariant, start)
    return tf.while_loop(condition, body, start, invariants, parallel_iterations=1)


def _invariant(part: Tensor) -> tf.TensorShape:
    return tf.TensorShape([None, None]) if part.shape.rank == 2 else shape_invariant(part)
