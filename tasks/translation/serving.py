"""The translator's export: a sentence or a whole text in, its translation out."""

from typing import Any, NamedTuple

import tensorflow as tf

from seqwright.shared import text_ops
from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.decoding.beam import Search, beam_search, length_normalised
from seqwright.shared.export.signatures import INTEGER, NUMBER, TEXTS, signature
from seqwright.tasks.translation.config import TranslationDecoding
from seqwright.tasks.translation.features import Pieces, split_sentences
from seqwright.tasks.translation.model import Translator
from seqwright.tasks.translation.records import END, PAD, TranslationVocabulary

PIECES_AT_ONCE = 20_000
"""Source pieces times beams in one search. This bounds the memory, however long the input."""
SHORTEST_PART = 150
"""Characters. No sentence up to this length is cut, even if training had only shorter ones."""


class Found(NamedTuple):
    """What the search found for each sentence: [sentences, beams]."""

    text: Tensor
    score: Tensor
    truncated: Tensor


def translation_serving(
    model: Translator,
    pieces: Pieces,
    vocabulary: TranslationVocabulary,
    defaults: TranslationDecoding,
) -> Serving:
    @tf.function(input_signature=[TEXTS], autograph=False)
    def sentences_of(text: Tensor) -> Tensor:
        """Ragged [batch, lines, sentences]."""
        lines = tf.strings.split(text_ops.well_formed(text), "\n")
        longest = max(vocabulary.longest, SHORTEST_PART)
        return lines.with_values(split_sentences(lines.values, longest))

    @signature(
        text=TEXTS, beam_width=INTEGER, length_penalty=NUMBER, n_best=INTEGER, length_limit=NUMBER
    )
    def translate(
        text: Tensor,
        beam_width: Tensor,
        length_penalty: Tensor,
        n_best: Tensor,
        length_limit: Tensor,
    ) -> dict[str, Tensor]:
        """[batch, n_best]. A text's second best translation has each sentence's second best."""
        sentences = sentences_of(text)
        search = Search(PAD, END, tf.maximum(tf.maximum(beam_width, n_best), 1), length_penalty)
        found = _search_in_groups(model, pieces, sentences.flat_values, search, length_limit)

        def by_text(values: Tensor) -> Tensor:  # ragged [batch, sentences, n_best]
            return sentences.merge_dims(1, 2).with_values(values[:, :n_best])

        lines = _join(sentences.values, found.text[:, :n_best], vocabulary.between_sentences)
        counts = tf.cast(sentences.merge_dims(1, 2).row_lengths()[:, None], tf.float32)
        return {
            "translation": _join(sentences, lines, "\n"),
            "score": tf.reduce_sum(by_text(found.score), axis=1) / tf.maximum(counts, 1),
            "truncated": tf.reduce_any(by_text(found.truncated), axis=1),
        }

    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        width, penalty = defaults.beam_width, defaults.length_penalty
        outputs = translate(text, width, penalty, defaults.n_best, defaults.length_limit)
        return {name: values[:, 0] for name, values in outputs.items()}

    @signature(text=TEXTS, translation=TEXTS, length_penalty=NUMBER)
    def score(text: Tensor, translation: Tensor, length_penalty: Tensor) -> dict[str, Tensor]:
        """What the search would score a given translation of one sentence, and the attention."""
        targets = pieces.encode(translation)
        source, target = text_ops.padded(pieces.encode_sources(text)), text_ops.padded(targets)
        logits, attention = model(source, previous_of(target))
        each = -tf.nn.sparse_softmax_cross_entropy_with_logits(target, logits)
        total = tf.reduce_sum(tf.where(tf.equal(target, PAD), 0.0, each), axis=1)
        return {
            "score": length_normalised(total, targets.row_lengths(), length_penalty),
            "sentences": sentences_of(text).merge_dims(1, 2).row_lengths(),
            "attention": attention,
            "source_pieces": tf.where(tf.equal(source, PAD), "", pieces.spell(source)),
            "target_pieces": tf.where(tf.equal(target, PAD), "", pieces.spell(target)),
        }

    functions = {"serving_default": serving_default, "translate": translate, "score": score}
    return Serving(functions, [pieces.ops])


def previous_of(target: Tensor) -> Tensor:
    """What the decoder has read when it is to write each id of `target` [batch, steps]."""
    return tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=PAD)


def _search_in_groups(
    model: Translator, pieces: Pieces, sentences: Tensor, search: Search, length_limit: Tensor
) -> Found:
    """Translate sentences of similar length together, the longest first."""
    ids = pieces.encode_sources(sentences)
    lengths = text_ops.lengths(ids)
    order = tf.argsort(lengths, direction="DESCENDING", stable=True)

    def next_group(done: Tensor, found: Found) -> Any:
        size = tf.maximum(PIECES_AT_ONCE // (lengths[order[done]] * search.width), 1)
        group = order[done : done + size]
        limits = tf.cast(length_limit * tf.cast(tf.gather(lengths, group), tf.float32), tf.int32)
        state, context = model.begin(text_ops.padded(tf.gather(ids, group)))
        beams = beam_search(model.step, state, context, limits + 10, search)
        texts = pieces.decode(tf.reshape(beams.tokens, [-1, tf.shape(beams.tokens)[2]]))
        new = Found(
            tf.reshape(texts, [-1, search.width]),
            length_normalised(beams.log_probs, beams.lengths, search.length_penalty),
            ~beams.ended,
        )
        return done + size, tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, group[:, None], new), found, new
        )

    shape = [tf.size(sentences), search.width]
    blank = Found(tf.fill(shape, ""), tf.zeros(shape), tf.zeros(shape, tf.bool))
    return tf.while_loop(
        lambda done, _: done < tf.size(sentences), next_group, (0, blank), parallel_iterations=1
    )[1]


def _join(groups: Tensor, texts: Tensor, separator: str) -> Tensor:
    """Join `texts` [parts, n] as the ragged `groups` are divided, to [groups, n]."""
    return tf.strings.unsorted_segment_join(texts, groups.value_rowids(), groups.nrows(), separator)
