"""The recogniser's export: waveforms in, transcripts and the times of their words out."""

from typing import Any

import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.export.signatures import signature
from seqwright.tasks.speech.records import BLANK, SAMPLE_RATE, SPACE, SpeechVocabulary
from seqwright.tasks.speech.spelling import is_unspaced
from seqwright.tasks.speech.windows import windowed_log_probs

AUDIO = tf.TensorSpec([None, None], tf.float32)
LENGTHS = tf.TensorSpec([None], tf.int32)


def speech_serving(model: Any, vocabulary: SpeechVocabulary) -> Serving:
    alphabet, seconds = vocabulary.alphabet, vocabulary.stride / SAMPLE_RATE

    @signature(audio=AUDIO, lengths=LENGTHS)
    def log_probs(audio: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        """[batch, frames, symbols], in the order of `describe`'s alphabet."""
        lengths = tf.clip_by_value(lengths, 0, tf.shape(audio)[1])
        ragged = windowed_log_probs(model, audio, lengths, vocabulary.windows, len(alphabet))
        return {"log_probs": ragged.to_tensor(), "frames": tf.cast(ragged.row_lengths(), tf.int32)}

    @signature(path=tf.TensorSpec([None, None], tf.int32), lengths=LENGTHS)
    def spell(path: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        """Collapse CTC paths into transcripts and word timestamps. Paths are padded with blanks,
        and `lengths` are in audio samples."""
        rows, frames = tf.unstack(tf.where(tf.not_equal(path, BLANK)), 2, axis=1)
        symbols, batch = (
            tf.boolean_mask(path, tf.not_equal(path, BLANK)),
            tf.shape(path, tf.int64)[0],
        )

        def same_as_previous(values: Tensor) -> Tensor:
            return tf.equal(values, tf.pad(values, [[1, 0]], constant_values=-1)[:-1])

        is_repeat = (
            same_as_previous(rows)
            & same_as_previous(symbols)
            & same_as_previous(frames - tf.range(tf.size(frames, tf.int64)))
        )
        letters = tf.where(is_repeat, "", tf.gather(alphabet, symbols))
        # A word ends at a space, and around each character of a script that has none.
        is_boundary = tf.gather([s == " " or is_unspaced(s) for s in alphabet], symbols)
        is_start = ~is_repeat & (is_boundary | tf.roll(is_boundary, 1, 0) | ~same_as_previous(rows))
        pieces = tf.RaggedTensor.from_row_starts(letters, tf.where(is_start)[:, 0], validate=False)
        first, last = pieces.row_starts(), pieces.row_limits() - 1
        is_word = tf.not_equal(tf.gather(symbols, first), SPACE)

        def by_row(values: Tensor) -> Tensor:
            row_ids = tf.boolean_mask(tf.gather(rows, first), is_word)
            kept = tf.boolean_mask(values, is_word)
            return tf.RaggedTensor.from_value_rowids(kept, row_ids, batch, validate=False)

        def time(frame: Tensor) -> Tensor:
            duration = tf.cast(tf.gather(lengths, tf.gather(rows, first)), tf.float32) / SAMPLE_RATE
            return tf.clip_by_value((tf.cast(frame, tf.float32) - 0.5) * seconds, 0, duration)

        joined = tf.strings.unsorted_segment_join(letters, rows, batch)
        return {
            "transcript": tf.strings.strip(tf.strings.regex_replace(joined, " +", " ")),
            "words": by_row(tf.strings.reduce_join(pieces, axis=1)).to_tensor(),
            "start": by_row(time(tf.gather(frames, first))).to_tensor(-1),
            "end": by_row(time(tf.gather(frames, last) + 1)).to_tensor(-1),
        }

    @signature(audio=AUDIO, lengths=LENGTHS)
    def serving_default(audio: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        """Greedy decoding. On padding, all symbols tie and the blank comes first."""
        path = tf.argmax(log_probs(audio, lengths)["log_probs"], axis=2, output_type=tf.int32)
        return spell(path, lengths) | {"sample_rate": tf.fill(tf.shape(lengths), SAMPLE_RATE)}

    @signature()
    def describe() -> dict[str, Tensor]:
        return {
            "sample_rate": tf.constant(SAMPLE_RATE),
            "alphabet": tf.constant(alphabet),
            "frame_seconds": tf.constant(seconds),
            "lm_weights": tf.identity(model.lm_weights.value),
        }

    functions = (serving_default, log_probs, spell, describe)
    return Serving({function.__name__: function for function in functions})
