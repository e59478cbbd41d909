"""The translator's export: a sentence or a whole text in, its translation out."""

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.decoding.beam import length_normalised
from seqwright.shared.export.grouping import map_by_length
from seqwright.shared.export.signatures import INTEGER, NUMBER, TEXTS, signature
from seqwright.shared.models.protocols import Translator
from seqwright.shared.text import text_ops
from seqwright.tasks.translation.config import TranslationDecoding
from seqwright.tasks.translation.features import Tokenizer
from seqwright.tasks.translation.literals import term_rules
from seqwright.tasks.translation.masking import mask, sentences_of
from seqwright.tasks.translation.records import PAD, TranslationVocabulary
from seqwright.tasks.translation.search import SentenceTranslator, Settings

SCORE_BATCH_TOKENS = 2048
"""Tokens in one scoring batch, which holds the logits of every position."""
MAX_SCORED_CHARACTERS = 2000
"""`score` cannot split a text, and attention grows with the square of its length."""
MIN_SPLIT_LENGTH = 150
"""No sentence of up to this many characters is split, even if training had only shorter ones."""


def translation_serving(
    model: Translator,
    tokenizer: Tokenizer,
    vocabulary: TranslationVocabulary,
    defaults: TranslationDecoding,
) -> Serving:
    translate_sentences = SentenceTranslator(model, tokenizer, vocabulary)

    @tf.function(input_signature=[TEXTS], autograph=False)
    def masked_sentences(text: Tensor) -> tuple[Tensor, Tensor]:
        """Ragged [batch, lines, sentences], and their literals."""
        masked, literals = mask(text, vocabulary.pieces.alphabet)
        return sentences_of(masked, max(vocabulary.longest, MIN_SPLIT_LENGTH)), literals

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
        sentences, literals = masked_sentences(text)
        width = tf.maximum(tf.maximum(beam_width, n_best), 1)
        settings = Settings(width, length_penalty, length_limit)
        decoded = translate_sentences(sentences.flat_values, literals, settings)

        def by_text(values: Tensor) -> Tensor:  # ragged [batch, sentences, n_best]
            return sentences.merge_dims(1, 2).with_values(values[:, :n_best])

        lines = _join(sentences.values, decoded.text[:, :n_best], vocabulary.between_sentences)
        counts = tf.cast(sentences.merge_dims(1, 2).row_lengths()[:, None], tf.float32)
        return {
            "translation": _join(sentences, lines, "\n"),
            "score": tf.reduce_sum(by_text(decoded.score), axis=1) / tf.maximum(counts, 1),
            "truncated": tf.reduce_any(by_text(decoded.truncated), axis=1),
            "in_parts": tf.reduce_any(by_text(~decoded.whole), axis=1),
        }

    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        width, penalty = defaults.beam_width, defaults.length_penalty
        text = text_ops.replace_all(text, term_rules(defaults.keep))
        outputs = translate(text, width, penalty, defaults.n_best, defaults.length_limit)
        return {name: values[:, 0] for name, values in outputs.items()}

    @signature(text=TEXTS, translation=TEXTS, length_penalty=NUMBER)
    def score(text: Tensor, translation: Tensor, length_penalty: Tensor) -> dict[str, Tensor]:
        """Forced decoding: the beam score of a given translation, and its attention weights."""
        sizes = [tf.strings.length(side, unit="UTF8_CHAR") for side in (text, translation)]
        fits = tf.maximum(*sizes) <= MAX_SCORED_CHARACTERS
        sources = tokenizer.encode_sources(tf.where(fits, text, ""))
        targets = tokenizer.encode(tf.where(fits, translation, ""))
        log_probs, attention = _score_in_groups(model, sources, targets, tokenizer.special_ids.bos)
        scores = length_normalised(log_probs, targets.row_lengths(), length_penalty)
        source, target = text_ops.padded(sources), text_ops.padded(targets)
        return {
            "score": tf.where(fits, scores, 0.0),
            "reason": tf.where(fits, "", f"longer than {MAX_SCORED_CHARACTERS} characters"),
            "sentences": masked_sentences(text)[0].merge_dims(1, 2).row_lengths(),
            "attention": attention,
            "source_pieces": tf.where(tf.equal(source, PAD), "", tokenizer.id_to_piece(source)),
            "target_pieces": tf.where(tf.equal(target, PAD), "", tokenizer.id_to_piece(target)),
        }

    functions = {"serving_default": serving_default, "translate": translate, "score": score}
    return Serving(functions, tokenizer.tables)


def shift_right(target: Tensor, bos: int) -> Tensor:
    """The decoder's inputs under teacher forcing, for `target` [batch, steps]."""
    return tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=bos)


def _score_in_groups(
    model: Translator, sources: Tensor, targets: Tensor, bos: int
) -> tuple[Tensor, Tensor]:
    """Ragged ids to each target's log-probability, and the attention [batch, target, source]."""
    height, width = (tf.shape(text_ops.padded(ids))[1] for ids in (targets, sources))

    def score_group(group: Tensor) -> tuple[Tensor, Tensor]:
        source, target = (text_ops.padded(tf.gather(ids, group)) for ids in (sources, targets))
        logits, attention = model(source, shift_right(target, bos))
        log_probs = -tf.nn.sparse_softmax_cross_entropy_with_logits(target, logits)
        padding = [[0, 0], [0, height - tf.shape(target)[1]], [0, width - tf.shape(source)[1]]]
        total = tf.reduce_sum(tf.where(tf.equal(target, PAD), 0.0, log_probs), axis=1)
        return total, tf.pad(attention, padding)

    lengths = tf.maximum(sources.row_lengths(), targets.row_lengths())
    empty = tf.zeros([0]), tf.zeros([0, height, width])
    return map_by_length(score_group, lengths, SCORE_BATCH_TOKENS, empty)


def _join(groups: Tensor, texts: Tensor, separator: str) -> Tensor:
    """Join `texts` [parts, n] as the ragged `groups` are divided, to [groups, n]."""
    return tf.strings.unsorted_segment_join(texts, groups.value_rowids(), groups.nrows(), separator)
