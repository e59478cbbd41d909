"""The date translator's export: a text in; a date, or the reason why there is none, out."""

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.decoding.beam import Search, beam_search
from seqwright.shared.export.signatures import INTEGER, NUMBER, STRING, TEXTS, signature
from seqwright.shared.layers.sequences import lengths_of
from seqwright.shared.text import text_ops
from seqwright.tasks.dates.config import DatesDecoding
from seqwright.tasks.dates.features import to_characters
from seqwright.tasks.dates.model import DateTranslator
from seqwright.tasks.dates.records import END, MAX_LENGTH, NO_DATE, START, SYMBOLS, DatesVocabulary
from seqwright.tasks.dates.validation import ORDERS, first_match, validate

STEPS = len(NO_DATE) + 1


def date_serving(
    model: DateTranslator, table: Tensor, vocabulary: DatesVocabulary, defaults: DatesDecoding
) -> Serving:
    @signature(text=TEXTS, beam_width=INTEGER)
    def transcribe(text: Tensor, beam_width: Tensor) -> dict[str, Tensor]:
        """The raw transcript, before validation, and the attention weights of each symbol."""
        characters = to_characters(text_ops.valid_utf8(text))
        length = text_ops.lengths(characters)
        characters = characters[:, :MAX_LENGTH]  # `translate` refuses the texts that this cuts
        ids = text_ops.padded(tf.ragged.map_flat_values(table.lookup, characters))
        memory, lengths = model.encode(ids), lengths_of(ids)
        state, limits = model.decoder.initial_state(memory, lengths), tf.fill(tf.shape(text), STEPS)
        search = Search(START, END, beam_width)
        beams = beam_search(model.decoder.step, state, (memory, lengths), limits, search)
        best = tf.pad(beams.tokens[:, 0], [[0, 0], [0, STEPS - tf.shape(beams.tokens)[2]]])
        previous = tf.pad(best[:, :-2], [[0, 0], [1, 0]], constant_values=START)
        return {
            "transcript": tf.strings.reduce_join(tf.gather(SYMBOLS, best), axis=1),
            "score": tf.exp(beams.log_probs[:, 0]),
            "length": length,
            "characters": characters.to_tensor(),
            "attention": model.decoder(previous, memory, lengths)[1],
        }

    @signature(text=TEXTS, date_order=STRING, min_score=NUMBER, beam_width=INTEGER)
    def translate(
        text: Tensor, date_order: Tensor, min_score: Tensor, beam_width: Tensor
    ) -> dict[str, Tensor]:
        order = tf.strings.lower(date_order)
        is_known = tf.reduce_any(tf.equal(order, ["auto", "none", *ORDERS]))
        order = tf.where(tf.equal(order, "auto"), vocabulary.date_order, order)
        decoded = transcribe(text, beam_width)
        dates, invalid_reason = validate(decoded["transcript"], order)
        reason = first_match(
            (~is_known, "unknown date_order"),
            (decoded["length"] > MAX_LENGTH, f"longer than {MAX_LENGTH} characters"),
            (tf.equal(decoded["length"], 0), "not a date"),
            ((dates.row_lengths() > 0) & (decoded["score"] < min_score), "unsure"),
            (True, invalid_reason),
        )
        candidates = dates.to_tensor(shape=[None, len(ORDERS)])
        return {
            "date": tf.where(tf.equal(reason, ""), candidates[:, 0], ""),
            "score": decoded["score"],
            "alternatives": tf.where(tf.equal(reason, "ambiguous order")[:, None], candidates, ""),
            "reason": reason,
        }

    @signature(text=TEXTS)
    def serving_default(text: Tensor) -> dict[str, Tensor]:
        return translate(text, defaults.date_order, defaults.min_score, defaults.beam_width)

    functions = {
        "serving_default": serving_default,
        "translate": translate,
        "transcribe": transcribe,
    }
    return Serving(functions, [table])
