"""What the export needs of a language model, and how one from scratch provides it."""

from collections.abc import Sequence
from typing import Any, Protocol

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.data.vocabulary import PAD, RESERVED
from seqwright.shared.decoding.beam import shape_invariant
from seqwright.shared.text import text_ops
from seqwright.tasks.lm.features import join, tokenize
from seqwright.tasks.lm.model import LanguageModel, State
from seqwright.tasks.lm.records import NEWLINE, UNKNOWN_WORD, LmVocabulary

IDS = tf.TensorSpec([None, None], tf.int32)
CHUNK_LENGTH = 128
"""Tokens per forward pass. Long texts are run in chunks, carrying the state, to bound memory."""
GROUP_BUDGET = 8192
"""What the rows that are generated together may cost in all."""


class Engine(Protocol):
    """A model with its tokenizer. A state is a nest of tensors with a row for each text."""

    tables: Sequence[Any]
    end: int
    """The id that ends a continuation, or -1."""
    scoring_tokens: int
    """Batch size for scoring, in tokens with padding."""
    has_long_tail: bool
    """Whether the vocabulary is so large that sampling should not sort it."""

    def prompt_ids(self, texts: Tensor) -> Tensor:
        """Ragged ids for the model to read first. No row is empty."""

    def scored_tokens(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        """Ragged tokens and their ids. Those of a list's item include its end."""

    def names(self, ids: Tensor) -> Tensor:
        """The token of each id, for people."""

    def decode(self, ids: Tensor, prompts: Tensor) -> Tensor:
        """The texts of `ids` [rows, time], which may be padded with `end`."""

    def log_probs(self, ids: Tensor) -> Tensor:
        """[rows, time - 1]: that of each id but the first. The rows are padded on the right."""

    def costs(self, lengths: Tensor) -> Tensor:
        """Each row's part of `GROUP_BUDGET`, if it grows to this many tokens."""

    def prefill(self, ids: Tensor) -> Any:
        """The state after reading the ragged `ids`."""

    def step(self, last: Tensor, state: Any) -> tuple[Tensor, Any]:
        """The logits of the token after `last` [rows], and the next state."""

    def writable(self, logits: Tensor) -> Tensor:
        """Without the tokens that are never generated."""

    def pack(self, state: Any) -> Tensor:
        """The state as one tensor [rows, time, features], which a caller can hand back."""

    def unpack(self, packed: Tensor) -> Any: ...


class ScratchEngine:
    """Every text is taken to follow a line break."""

    tables: Sequence[Any]
    scoring_tokens, has_long_tail = 65_536, False

    def __init__(self, model: LanguageModel, table: Tensor, vocabulary: LmVocabulary) -> None:
        self._model, self._table, self._vocabulary = model, table, vocabulary
        self.tables, self.end = [table], vocabulary.newline if vocabulary.is_list else -1
        self._names = ["", UNKNOWN_WORD, *vocabulary.tokens.entries]
        self._shapes = [part.shape[1:] for part in model.encoder.initial_state(1)]
        # So that the signatures share one graph of each.
        self._forward = tf.function(
            lambda *inputs: model(*inputs), reduce_retracing=True, autograph=False
        )
        self._read = tf.function(self._read_in_chunks, [IDS], autograph=False)

    def prompt_ids(self, texts: Tensor) -> Tensor:
        ids = self._lookup(tokenize(texts, self._vocabulary.tokenizer))
        return tf.concat([tf.fill([ids.nrows(), 1], self._vocabulary.newline), ids], axis=1)

    def scored_tokens(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        ended = texts + NEWLINE if self._vocabulary.is_list else texts
        tokens = tokenize(ended, self._vocabulary.tokenizer)
        return tokens, self._lookup(tokens)

    def names(self, ids: Tensor) -> Tensor:
        return tf.gather(self._names, ids)

    def decode(self, ids: Tensor, prompts: Tensor) -> Tensor:
        tokens = self.names(tf.where(tf.equal(ids, self.end), PAD, ids))
        return join(tokens, text_ops.valid_utf8(prompts), self._vocabulary.tokenizer)

    def log_probs(self, ids: Tensor) -> Tensor:
        return self._read(ids)[0]

    def costs(self, lengths: Tensor) -> Tensor:
        return tf.ones_like(lengths)  # the state does not grow

    def prefill(self, ids: Tensor) -> State:
        """A row at a time, as padding would alter the state."""
        return tf.map_fn(
            lambda row: [part[0] for part in self._read(tf.pad(ids[row], [[0, 1]])[None])[1]],
            tf.range(ids.nrows()),
            fn_output_signature=list(map(tf.TensorSpec, self._shapes)),
        )

    def step(self, last: Tensor, state: State) -> tuple[Tensor, State]:
        logits, state = self._forward(last[:, None], state)
        return logits[:, 0], state

    def writable(self, logits: Tensor) -> Tensor:
        return tf.where(tf.range(len(self._names)) >= RESERVED, logits, -1e9)

    def pack(self, state: State) -> Tensor:
        pairs = zip(state, self._shapes, strict=True)
        return tf.concat(
            [tf.reshape(part, [-1, 1, shape.num_elements()]) for part, shape in pairs], 2
        )

    def unpack(self, packed: Tensor) -> State:
        parts = tf.split(packed, [shape.num_elements() for shape in self._shapes], axis=2)
        return [
            tf.reshape(part, [-1, *shape]) for part, shape in zip(parts, self._shapes, strict=True)
        ]

    def _lookup(self, tokens: Tensor) -> Tensor:
        return tf.ragged.map_flat_values(self._table.lookup, tokens)

    def _read_in_chunks(self, ids: Tensor) -> tuple[Tensor, State]:
        """The log-probability of each id but the first, and the state before the last."""
        inputs, targets = ids[:, :-1], ids[:, 1:]

        def read_chunk(log_probs: Tensor, state: State) -> tuple[Tensor, State]:
            part = slice(tf.shape(log_probs)[1], tf.shape(log_probs)[1] + CHUNK_LENGTH)
            logits, state = self._forward(inputs[:, part], state)
            new = tf.gather(tf.nn.log_softmax(logits), targets[:, part], batch_dims=2)
            return tf.concat([log_probs, new], axis=1), state

        state = self._model.encoder.initial_state(tf.shape(ids)[0])
        return tf.while_loop(
            lambda log_probs, _: tf.shape(log_probs)[1] < tf.shape(targets)[1],
            read_chunk,
            (tf.zeros([tf.shape(ids)[0], 0]), state),
            (tf.TensorShape([None, None]), tf.nest.map_structure(shape_invariant, state)),
            parallel_iterations=1,
        )
