"""Translating masked sentences, so that each literal comes out whole and in a fitting place.

The model reads a stand-in for each literal, and the search is steered to write them all. If no beam
does, the words between the literals are translated one stretch at a time.
"""

from typing import NamedTuple

import tensorflow as tf

from seqwright.shared.contract import Tensor
from seqwright.shared.decoding.beam import Search, beam_search, length_normalised
from seqwright.shared.export.grouping import map_by_length
from seqwright.shared.export.signatures import TEXTS
from seqwright.shared.models.protocols import Translator
from seqwright.shared.text import text_ops
from seqwright.tasks.translation import masking
from seqwright.tasks.translation.constraints import BONUS, constrained
from seqwright.tasks.translation.features import SLOT, Tokenizer
from seqwright.tasks.translation.records import TranslationVocabulary
from seqwright.tasks.translation.stand_ins import Slots, encode_with_stand_ins

SEARCH_BATCH_TOKENS = 12_000
"""Source tokens times beams in one search. This bounds the memory, however long the input."""
_SLOT_AMID_WORDS = rf".*\p{{L}}.*{masking.ANY_SLOT}.*\p{{Ll}} \p{{Ll}}.*"


class Settings(NamedTuple):
    width: Tensor
    length_penalty: Tensor
    length_limit: Tensor


class Decoded(NamedTuple):
    """Each is [sentences, beams], the best first."""

    text: Tensor
    score: Tensor
    truncated: Tensor
    whole: Tensor
    """Whether one search placed all the literals."""


class SentenceTranslator:
    def __init__(
        self, model: Translator, tokenizer: Tokenizer, vocabulary: TranslationVocabulary
    ) -> None:
        self._model, self._tokenizer, self._vocabulary = model, tokenizer, vocabulary
        self._step = constrained(model.step, vocabulary)
        settings = Settings(*(tf.TensorSpec([], t) for t in (tf.int32, tf.float32, tf.float32)))
        parts = tf.RaggedTensorSpec([None, None], tf.string)
        # Both attempts share one graph.
        self._parts = tf.function(self._translate_parts, [parts, TEXTS, settings], autograph=False)

    def __call__(self, sentences: Tensor, literals: Tensor, settings: Settings) -> Decoded:
        """Masked `sentences`, and the `literals` of all of them."""
        first = self._parts(masking.split_edges(sentences), literals, settings)
        failed = tf.where(~first.whole[:, 0])

        def in_stretches() -> Decoded:
            own = tf.gather(_by_row(sentences, literals), failed[:, 0]).values
            stretches = masking.split_at_slots(tf.gather_nd(sentences, failed))
            second = self._parts(stretches, own, settings)
            updated = (
                tf.tensor_scatter_nd_update(old, failed, new)
                for old, new in zip(first, second, strict=True)
            )
            return Decoded(*updated)._replace(whole=first.whole)

        return tf.cond(tf.size(failed) > 0, in_stretches, lambda: first)

    def _translate_parts(self, parts: Tensor, literals: Tensor, settings: Settings) -> Decoded:
        """Ragged [sentences, parts]. A part without letters stays as it is."""
        texts, owners, count = parts.values, parts.value_rowids(), parts.nrows()
        literals = _by_row(texts, literals)
        prose = tf.where(tf.strings.regex_full_match(texts, r".*\p{L}.*"))
        source = tf.gather_nd(texts, prose)
        found = self._translate(source, tf.gather(literals, prose[:, 0]), settings)

        # A model ends any stretch as a sentence, although the sentence may go on.
        goes_on = tf.gather(tf.range(tf.size(texts, tf.int64)) + 1, prose[:, 0]) < tf.gather(
            parts.row_limits(), tf.gather_nd(owners, prose)
        )
        goes_on &= tf.strings.regex_full_match(source, r".*[\p{L}\p{N}]")
        text = tf.where(
            goes_on[:, None], tf.strings.regex_replace(found.text, "[.。]$", ""), found.text
        )
        kept = tf.tile(masking.fill_slots(texts, literals)[:, None], [1, settings.width])
        # Stand-ins can also make a model copy the whole sentence.
        is_copy = tf.equal(text, tf.gather_nd(kept, prose))
        is_copy &= tf.strings.regex_full_match(source, _SLOT_AMID_WORDS)[:, None]
        text = tf.tensor_scatter_nd_update(kept, prose, text)

        def total(values: Tensor) -> Tensor:
            values = tf.cast(values, tf.float32)
            return tf.math.unsorted_segment_sum(values, tf.gather_nd(owners, prose), count)

        return Decoded(
            tf.strings.unsorted_segment_join(text, owners, count),
            total(found.score) / tf.maximum(total(tf.ones_like(found.score)), 1),
            total(found.truncated) > 0,
            tf.equal(total(is_copy | ~found.whole), 0),
        )

    def _translate(self, masked: Tensor, literals: Tensor, settings: Settings) -> Decoded:
        source, slots = encode_with_stand_ins(
            masked, literals, self._tokenizer, self._vocabulary.pieces
        )
        fillers = masking.with_spacing(masked, literals, self._vocabulary.between_sentences)
        lengths = text_ops.lengths(source)

        def search_group(group: Tensor) -> Decoded:
            own = Slots(*(tf.gather(part, group) for part in slots))
            return self._search(tf.gather(source, group), own, tf.gather(fillers, group), settings)

        shape = [0, settings.width]
        empty = Decoded(tf.fill(shape, ""), tf.zeros(shape), *2 * [tf.zeros(shape, tf.bool)])
        return map_by_length(search_group, lengths * settings.width, SEARCH_BATCH_TOKENS, empty)

    def _search(self, source: Tensor, slots: Slots, fillers: Tensor, settings: Settings) -> Decoded:
        special, width = self._vocabulary.special_ids, settings.width
        limits = tf.cast(
            settings.length_limit * tf.cast(source.row_lengths(), tf.float32), tf.int32
        )
        state, context = self._model.encode(text_ops.padded(source))
        search = Search(special.bos, special.eos, width, settings.length_penalty, normalise=False)
        unwritten = tf.zeros_like(slots.positional)
        beams = beam_search(self._step, (state, unwritten), (context, slots), limits + 10, search)

        # [sources, beams, time, stand-ins]
        matches = tf.equal(beams.tokens[..., None], slots.ids[:, None, None])
        written = tf.reduce_sum(tf.cast(matches, tf.int32), axis=[2, 3])
        whole = tf.equal(written, text_ops.lengths(fillers)[:, None])
        log_probs = beams.log_probs - BONUS * tf.cast(written, tf.float32)
        scores = length_normalised(log_probs, beams.lengths, settings.length_penalty)
        decoded = Decoded(
            self._restore(beams.tokens, matches, fillers), scores, ~beams.ended, whole
        )
        # The beams that lost a literal give way to the best that did not.
        ranked = tf.argsort(tf.where(whole, scores, -1e35), direction="DESCENDING", stable=True)
        ranked = tf.where(tf.gather(whole, ranked, batch_dims=1), ranked, ranked[:, :1])
        return Decoded(*(tf.gather(part, ranked, batch_dims=1) for part in decoded))

    def _restore(self, tokens: Tensor, matches: Tensor, fillers: Tensor) -> Tensor:
        """Texts [sources, beams], with a literal for each stand-in and a capital for each unknown
        token. Both are first decoded as the unknown token, which gives a slot."""
        unknown, (sources, width, time) = (
            self._vocabulary.special_ids.unk,
            tf.unstack(tf.shape(tokens)),
        )
        table = fillers.to_tensor(shape=[None, matches.shape[-1]])
        literals = tf.gather(table, tf.argmax(tf.cast(matches, tf.int32), axis=-1), batch_dims=1)
        is_stand_in, tokens, literals = (
            tf.reshape(x, [sources * width, time])
            for x in (tf.reduce_any(matches, -1), tokens, literals)
        )
        is_slot = is_stand_in | tf.equal(tokens, unknown)
        masked = self._tokenizer.decode(tf.where(is_slot, unknown, tokens))
        masked = tf.strings.regex_replace(masked, f"{SLOT} ([.,](?: |$))", rf"{SLOT}\1")
        fillers = tf.ragged.boolean_mask(tf.where(is_stand_in, literals, SLOT), is_slot)
        return tf.reshape(
            tf.strings.strip(self._mend_capitals(masking.fill_slots(masked, fillers))),
            [sources, width],
        )

    def _mend_capitals(self, texts: Tensor) -> Tensor:
        """Fill each remaining slot with the capital that, in lower case, makes the likeliest word.
        So "⁇ffnen" becomes "Öffnen"."""
        if not (capitals := self._vocabulary.pieces.lacking_capitals):
            return tf.strings.regex_replace(texts, SLOT, "")
        names = self._vocabulary.pieces.unwritable_names
        texts = text_ops.replace_all(texts, [(SLOT + name[1:], name) for name in names])
        rests = tf.strings.split(texts, SLOT)[:, 1:]
        endings = tf.strings.regex_replace(rests.values, r"\P{L}.*", "")
        words = tf.constant([capital.lower() for capital in capitals]) + endings[:, None]
        ids = self._tokenizer.encode(tf.reshape(words, [-1]))
        # Ids are ranks of frequency, so by Zipf's law their logarithms measure surprise.
        cost = tf.reduce_sum(tf.math.log(tf.cast(ids, tf.float32) + 1), axis=1)
        best = tf.argmin(tf.reshape(cost, [-1, len(capitals)]), axis=1)
        return masking.fill_slots(texts, rests.with_values(tf.gather(capitals, best)))


def _by_row(masked: Tensor, literals: Tensor) -> Tensor:
    counts = tf.cast(masking.count_slots(masked), tf.int64)
    return tf.RaggedTensor.from_row_lengths(literals, counts, validate=False)
