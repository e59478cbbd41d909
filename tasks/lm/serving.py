"""The language model's export: continuing a prompt, scoring a text, and ranking next tokens."""

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.data.vocabulary import PAD, RESERVED
from seqwright.shared.decoding.beam import shape_invariant
from seqwright.shared.decoding.sampling import Sampling, sample, uniform_for
from seqwright.shared.export.grouping import empty_ragged, map_by_length
from seqwright.shared.export.signatures import INTEGER, NUMBER, TEXTS, signature
from seqwright.shared.text import text_ops
from seqwright.tasks.lm.config import MAX_LENGTH, LmDecoding
from seqwright.tasks.lm.features import join, tokenize
from seqwright.tasks.lm.model import LanguageModel, State
from seqwright.tasks.lm.records import NEWLINE, UNKNOWN_WORD, LmVocabulary

CHUNK_LENGTH = 128
"""Tokens per forward pass. Long texts are run in chunks, carrying the state, to bound memory."""
BATCH_TOKENS = 65_536
"""Batch size for scoring, in tokens with padding."""


def lm_serving(
    model: LanguageModel, table: Tensor, vocabulary: LmVocabulary, defaults: LmDecoding
) -> Serving:
    tokenizer, newline = vocabulary.tokenizer, vocabulary.newline
    names = ["", UNKNOWN_WORD, *vocabulary.tokens.entries]

    @tf.function(reduce_retracing=True, autograph=False)  # so that the signatures share one graph
    def forward(ids: Tensor, state: State) -> tuple[Tensor, State]:
        return model(ids, state)

    def encode(tokens: Tensor) -> Tensor:
        """Ragged ids, after the newline that every text is taken to follow."""
        first = tf.fill([tokens.nrows(), 1], newline)
        return tf.concat([first, tf.ragged.map_flat_values(table.lookup, tokens)], axis=1)

    @signature(ids=tf.TensorSpec([None, None], tf.int32))
    def score_ids(ids: Tensor) -> tuple[Tensor, State]:
        """The log-probability of each id but the first, and the state before the last."""
        inputs, targets = ids[:, :-1], ids[:, 1:]

        def score_chunk(log_probs: Tensor, state: State) -> tuple[Tensor, State]:
            part = slice(tf.shape(log_probs)[1], tf.shape(log_probs)[1] + CHUNK_LENGTH)
            logits, state = forward(inputs[:, part], state)
            new = tf.gather(tf.nn.log_softmax(logits), targets[:, part], batch_dims=2)
            return tf.concat([log_probs, new], axis=1), state

        state = model.encoder.initial_state(tf.shape(ids)[0])
        return tf.while_loop(
            lambda log_probs, _: tf.shape(log_probs)[1] < tf.shape(targets)[1],
            score_chunk,
            (tf.zeros([tf.shape(ids)[0], 0]), state),
            (tf.TensorShape([None, None]), tf.nest.map_structure(shape_invariant, state)),
            parallel_iterations=1,
        )

    @signature(text=TEXTS)
    def prefill(text: Tensor) -> tuple[Tensor, State]:
        """Each prompt's last id and the state before it. Unbatched, as padding would alter it."""
        ids = encode(tokenize(text, tokenizer))
        state = tf.map_fn(
            lambda row: [part[0] for part in score_ids(ids[row][None])[1]],
            tf.range(ids.nrows()),
            fn_output_signature=[
                tf.TensorSpec(part.shape[1:]) for part in model.encoder.initial_state(1)
            ],
        )
        return tf.gather(ids.flat_values, ids.row_limits() - 1), state

    def step(last: Tensor, state: State) -> tuple[Tensor, State]:
        logits, state = forward(last[:, None], state)
        allowed = tf.range(len(names)) >= RESERVED
        return tf.where(allowed, logits[:, 0], -1e9), state

    @signature(
        text=TEXTS,
        seed=tf.TensorSpec([None], tf.int32),
        length=INTEGER,
        temperature=NUMBER,
        top_k=INTEGER,
        top_p=NUMBER,
    )
    def generate(
        text: Tensor,
        seed: Tensor,
        length: Tensor,
        temperature: Tensor,
        top_k: Tensor,
        top_p: Tensor,
    ) -> dict[str, Tensor]:
        tf.debugging.assert_less_equal(length, MAX_LENGTH, "length is past its limit")
        last, state = prefill(text)
        end = newline if vocabulary.is_list else -1
        uniform = uniform_for(text, seed, length)
        ids = sample(step, state, last, uniform, Sampling(temperature, top_k, top_p), end)
        tokens = tf.gather(names, tf.where(tf.equal(ids, end), PAD, ids))
        return {"continuation": join(tokens, text_ops.valid_utf8(text), tokenizer)}

    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        seeds = tf.fill(tf.shape(text), defaults.seed)
        settings = defaults.length, defaults.temperature, defaults.top_k, defaults.top_p
        return generate(text, seeds, *settings)

    @signature(text=TEXTS, context=TEXTS)
    def score_after(text: Tensor, context: Tensor) -> dict[str, Tensor]:
        """The log-probability of `text` given `context`, including a list item's end token."""
        prefix = tokenize(context, tokenizer)
        tokens = tokenize(text + NEWLINE if vocabulary.is_list else text, tokenizer)
        ids = encode(tf.concat([prefix, tokens], axis=1))

        def score_group(group: Tensor) -> Tensor:
            log_probs, _ = score_ids(text_ops.padded(tf.gather(ids, group)))
            start, length = (tf.gather(part.row_lengths(), group) for part in (prefix, tokens))
            positions = tf.ragged.range(start, start + length)
            cells = tf.stack([positions.value_rowids(), positions.flat_values], axis=1)
            return positions.with_flat_values(tf.gather_nd(log_probs, cells))

        empty = empty_ragged(tf.float32)
        scored = map_by_length(score_group, ids.row_lengths(), BATCH_TOKENS, empty)
        return {
            "log_prob": tf.reduce_sum(scored, axis=1),
            "length": text_ops.lengths(tokens),
            "tokens": tokens.to_tensor(),
            "token_log_probs": scored.to_tensor(),
        }

    @signature(text=TEXTS)
    def score(text: Tensor) -> dict[str, Tensor]:
        return score_after(text, tf.fill(tf.shape(text), ""))

    @signature(text=TEXTS, count=INTEGER)
    def next_tokens(text: Tensor, count: Tensor) -> dict[str, Tensor]:
        last, state = prefill(text)
        probabilities = tf.nn.softmax(forward(last[:, None], state)[0][:, 0])
        best = tf.math.top_k(probabilities, tf.minimum(count, len(names)))
        return {"tokens": tf.gather(names, best.indices), "probabilities": best.values}

    functions = (serving_default, generate, score, score_after, next_tokens)
    return Serving({function.__name__: function for function in functions}, [table])
