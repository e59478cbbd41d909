"""Whisper's export: waveforms of any length in, transcripts and the times of their words out.

A long recording is cut in a pause near every 24th second, so that no word is in two windows.
"""

import numpy as np
import regex
import tensorflow as tf

from seqwright.shared.contract import Serving, Tensor
from seqwright.shared.export.grouping import empty_ragged, map_by_length
from seqwright.shared.export.signatures import INTEGER, STRING, signature
from seqwright.shared.models.protocols import Transcriber
from seqwright.shared.text import text_ops
from seqwright.shared.text.patterns import UNSPACED
from seqwright.shared.tokenizers.byte_level import ByteLevelTokenizer
from seqwright.tasks.speech.config import SpeechDecoding
from seqwright.tasks.speech.records import CUT_EVERY, CUT_REACH, FRAME, SAMPLE_RATE
from seqwright.tasks.speech.serving import AUDIO, LENGTHS
from seqwright.tasks.speech.whisper_search import Heard, transcribe_windows

WINDOWS_AT_ONCE = 8
PAUSE_FRAMES = 25


def whisper_serving(
    model: Transcriber, tokenizer: ByteLevelTokenizer, decoding: SpeechDecoding
) -> Serving:
    languages, pieces = list(model.special.languages) or ["en"], tokenizer.piece_bytes()
    opens_word = np.array(list(map(_opens_word, pieces)))
    is_mark = np.array([bool(regex.fullmatch(rb"\p{P}+", piece)) for piece in pieces])

    @signature(audio=tf.TensorSpec([None, 2 * CUT_REACH]))
    def pause(audio: Tensor) -> dict[str, Tensor]:
        """The middle of each row's quietest quarter of a second."""
        energy = tf.reduce_sum(tf.reshape(audio, [-1, 2 * CUT_REACH // FRAME, FRAME]) ** 2, axis=2)
        spans = np.arange(energy.shape[1] - PAUSE_FRAMES)[:, None] + np.arange(PAUSE_FRAMES)
        sums = tf.reduce_sum(tf.gather(energy, spans, axis=1), axis=2)
        return {"sample": (tf.argmin(sums, 1, tf.int32) + PAUSE_FRAMES // 2) * FRAME}

    @signature(text=STRING)
    def hint(text: Tensor) -> dict[str, Tensor]:
        """The tokens of the hotwords."""
        ids = tokenizer(tf.where(tf.equal(text, ""), "", " " + text)[None])
        return {"tokens": ids.to_tensor()}

    @signature(audio=AUDIO, lengths=LENGTHS, language=STRING, hotwords=STRING, beam_width=INTEGER)
    def transcribe(
        audio: Tensor, lengths: Tensor, language: Tensor, hotwords: Tensor, beam_width: Tensor
    ) -> dict[str, Tensor]:
        lengths, before = (
            tf.clip_by_value(lengths, 0, tf.shape(audio)[1]),
            hint(hotwords)["tokens"][0],
        )
        index = tf.reduce_max(tf.where(tf.equal(languages, language), tf.range(len(languages)), -1))
        tf.debugging.Assert(tf.equal(language, "") | (index >= 0), ["The language is unknown."])
        tf.debugging.Assert(tf.size(before) < model.max_length // 2, ["Too many hotwords."])
        flat = tf.pad(tf.reshape(audio, [-1]), [[0, model.window]])

        def samples(row: Tensor, start: Tensor, count: Tensor) -> Tensor:
            first = row * tf.shape(audio, tf.int64)[1] + tf.cast(start, tf.int64)
            return tf.gather(flat, first[:, None] + tf.range(tf.cast(count, tf.int64)))

        cuts = tf.where(lengths > model.window, (lengths - CUT_REACH) // CUT_EVERY, 0)
        number = tf.ragged.range(cuts + 1)  # [batch, windows]
        row, is_first = number.value_rowids(), tf.equal(number.flat_values, 0)
        near = tf.maximum(number.flat_values * CUT_EVERY - CUT_REACH, 0)
        start = tf.where(is_first, 0, near + pause(samples(row, near, 2 * CUT_REACH))["sample"])
        end = tf.where(tf.roll(is_first, -1, 0), tf.gather(lengths, row), tf.roll(start, -1, 0))

        def hear(group: Tensor) -> Heard:
            sizes = tf.gather(end - start, group)
            width = tf.maximum(tf.reduce_max(sizes), 1)
            windows = samples(tf.gather(row, group), tf.gather(start, group), width)
            windows = tf.where(tf.sequence_mask(sizes, width), windows, 0.0)
            return transcribe_windows(model, windows, sizes, index, before, beam_width)

        nothing = Heard(
            *(empty_ragged(tf.int32) for _ in range(3)),
            *(tf.zeros([0], dtype) for dtype in (tf.int32, tf.float32, tf.float32, tf.bool)),
        )
        # Windows of like length end their search together.
        sizes = model.window + (end - start) // 100
        heard = map_by_length(hear, sizes, int((WINDOWS_AT_ONCE + 0.5) * model.window), nothing)
        return _words(heard, number, start, end) | _summary(heard, number)

    def _words(heard: Heard, number: Tensor, start: Tensor, end: Tensor) -> dict[str, Tensor]:
        ids, window = heard.tokens.flat_values, heard.tokens.value_rowids()
        opens = tf.gather(opens_word, ids) | tf.equal(
            tf.ragged.range(heard.tokens.row_lengths()).flat_values, 0
        )
        first = tf.where(opens)[:, 0]
        by_word = tf.RaggedTensor.from_row_starts(tf.gather(pieces, ids), first, validate=False)
        # A full stop is not spoken, and would take the pause after it.
        spoken_end = tf.where(
            tf.gather(is_mark, ids), heard.first_frames.flat_values, heard.end_frames.flat_values
        )
        window = tf.gather(window, first)

        def by_row(values: Tensor) -> Tensor:
            rows = tf.gather(number.value_rowids(), window)
            return tf.RaggedTensor.from_value_rowids(values, rows, number.nrows(), validate=False)

        def seconds(frames: Tensor) -> Tensor:
            sample = tf.minimum(
                tf.gather(start, window) + frames * model.stride, tf.gather(end, window)
            )
            return by_row(tf.cast(sample, tf.float32) / SAMPLE_RATE).to_tensor(-1)

        words = by_row(text_ops.valid_utf8(tf.strings.reduce_join(by_word, axis=1)))
        return {
            "transcript": tf.strings.strip(tf.strings.reduce_join(words, axis=1)),
            "words": tf.strings.strip(words.to_tensor()),
            "start": seconds(tf.gather(heard.first_frames.flat_values, first)),
            "end": seconds(tf.math.segment_max(spoken_end, by_word.value_rowids())),
        }

    def _summary(heard: Heard, number: Tensor) -> dict[str, Tensor]:
        """Of each recording, from its window with the most tokens."""
        counts = number.with_values(heard.tokens.row_lengths()).to_tensor(-1)
        fullest = number.row_starts() + tf.argmax(
            tf.pad(counts, [[0, 0], [0, 1]], constant_values=-1), axis=1
        )
        return {
            "language": tf.gather(languages, tf.gather(heard.language, fullest)),
            "no_speech": tf.gather(heard.no_speech, fullest),
            "confidence": tf.gather(heard.confidence, fullest),
            "cut_short": tf.reduce_any(number.with_values(heard.is_cut_short).to_tensor(), axis=1),
        }

    @signature(audio=AUDIO, lengths=LENGTHS)
    def serving_default(audio: Tensor, lengths: Tensor) -> dict[str, Tensor]:
        outputs = transcribe(audio, lengths, decoding.language, decoding.hotwords, decoding.beams)
        return outputs | {"sample_rate": tf.fill(tf.shape(lengths), SAMPLE_RATE)}

    functions = (serving_default, transcribe, pause, hint)
    return Serving({function.__name__: function for function in functions}, tokenizer.tables)


def _opens_word(piece: bytes) -> bool:
    """After a space, or at a character of a script without them. A piece may be part of one."""
    first = piece.decode(errors="replace")[:1]
    is_part = first == "\ufffd" and piece[0] in (0xE0, *range(0xE3, 0xEA))
    return first == " " or is_part or bool(regex.match(f"(?!\\p{{M}})[{UNSPACED}]", first))
