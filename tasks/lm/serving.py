"""The language model's export: continuing a prompt, scoring a text, and ranking next tokens."""

from typing import Any

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.decoding.sampling import Sampling, sample, uniform_for
from seqwright.shared.export.grouping import empty_ragged, map_by_length
from seqwright.shared.export.signatures import INTEGER, NUMBER, TEXTS, signature
from seqwright.shared.text import text_ops
from seqwright.tasks.lm.config import MAX_LENGTH, LmDecoding
from seqwright.tasks.lm.engine import GROUP_BUDGET, IDS, Engine

SEEDS, STATE = tf.TensorSpec([None], tf.int32), tf.TensorSpec([None, None, None])
SAMPLING = {"temperature": NUMBER, "top_k": INTEGER, "top_p": NUMBER}


def lm_serving(engine: Engine, defaults: LmDecoding) -> Serving:
    def prefill(prompts: Tensor) -> tuple[Tensor, Any]:
        """Each prompt's last id, and the state before it."""
        return tf.gather(prompts.values, prompts.row_limits() - 1), engine.prefill(prompts[:, :-1])

    def step(last: Tensor, state: Any) -> tuple[Tensor, Any]:
        logits, state = engine.step(last, state)
        return engine.writable(logits), state

    @signature(text=TEXTS, seed=SEEDS, length=INTEGER, **SAMPLING)
    def generate(
        text: Tensor,
        seed: Tensor,
        length: Tensor,
        temperature: Tensor,
        top_k: Tensor,
        top_p: Tensor,
    ) -> dict[str, Tensor]:
        tf.debugging.assert_less_equal(length, MAX_LENGTH, "length is past its limit")
        prompts = engine.prompt_ids(text)
        sampling = Sampling(temperature, top_k, top_p, engine.has_long_tail)

        def generate_group(group: Tensor) -> Tensor:
            last, state = prefill(tf.gather(prompts, group))
            uniform = uniform_for(tf.gather(text, group), tf.gather(seed, group), length)
            ids, _ = sample(step, state, last, uniform, sampling, engine.end)
            return engine.decode(ids, tf.gather(text, group))

        costs = engine.costs(text_ops.lengths(prompts) + length)
        return {
            "continuation": map_by_length(generate_group, costs, GROUP_BUDGET, tf.fill([0], ""))
        }

    @signature(text=TEXTS, seed=SEEDS, ids=IDS, state=STATE, count=INTEGER, **SAMPLING)
    def stream(
        text: Tensor,
        seed: Tensor,
        ids: Tensor,
        state: Tensor,
        count: Tensor,
        temperature: Tensor,
        top_k: Tensor,
        top_p: Tensor,
    ) -> dict[str, Tensor]:
        """`count` more tokens of what `generate` gives. The caller hands back the `ids` and the
        `state` of the last call. At first there are no ids."""
        prompts, done = engine.prompt_ids(text), tf.shape(ids)[1]
        cost = tf.reduce_max(engine.costs(text_ops.lengths(prompts) + done + count))
        fits = tf.debugging.assert_less_equal(cost * tf.size(text), GROUP_BUDGET, "too many texts")
        with tf.control_dependencies([fits]):
            is_first = tf.equal(done, 0)
        last, state = tf.cond(
            is_first, lambda: prefill(prompts), lambda: (ids[:, -1], engine.unpack(state))
        )
        uniform = uniform_for(text, seed, done + count)[:, done:]
        sampling = Sampling(temperature, top_k, top_p, engine.has_long_tail)
        new, state = sample(step, state, last, uniform, sampling, engine.end)
        ids = tf.concat([ids, new], axis=1)
        return {
            "continuation": engine.decode(ids, text),
            "ids": ids,
            "state": engine.pack(state),
            "ended": tf.reduce_any(tf.equal(new, engine.end), axis=1),
        }

    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        seeds = tf.fill(tf.shape(text), defaults.seed)
        settings = defaults.length, defaults.temperature, defaults.top_k, defaults.top_p
        return generate(text, seeds, *settings)

    @signature(text=TEXTS, context=TEXTS)
    def score_after(text: Tensor, context: Tensor) -> dict[str, Tensor]:
        """The log-probability of `text` given `context`, including a list item's end token."""
        prefix, (tokens, own) = engine.prompt_ids(context), engine.scored_tokens(text)
        ids = tf.concat([prefix, own], axis=1)

        def score_group(group: Tensor) -> Tensor:
            log_probs = engine.log_probs(text_ops.padded(tf.gather(ids, group)))
            start, length = (tf.gather(part.row_lengths(), group) for part in (prefix, own))
            positions = tf.ragged.range(start - 1, start - 1 + length)
            cells = tf.stack([positions.value_rowids(), positions.flat_values], axis=1)
            return positions.with_flat_values(tf.gather_nd(log_probs, cells))

        empty = empty_ragged(tf.float32)
        scored = map_by_length(score_group, ids.row_lengths(), engine.scoring_tokens, empty)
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
        prompts = engine.prompt_ids(text)

        def rank_group(group: Tensor) -> tuple[Tensor, Tensor]:
            probabilities = tf.nn.softmax(engine.step(*prefill(tf.gather(prompts, group)))[0])
            best = tf.math.top_k(probabilities, tf.minimum(count, tf.shape(probabilities)[1]))
            return tf.RaggedTensor.from_tensor(best.indices), tf.RaggedTensor.from_tensor(
                best.values
            )

        empty = empty_ragged(tf.int32), empty_ragged(tf.float32)
        costs = engine.costs(text_ops.lengths(prompts))
        ids, probabilities = map_by_length(rank_group, costs, GROUP_BUDGET, empty)
        return {"tokens": engine.names(ids.to_tensor()), "probabilities": probabilities.to_tensor()}

    functions = (serving_default, generate, stream, score, score_after, next_tokens)
    return Serving({function.__name__: function for function in functions}, engine.tables)
