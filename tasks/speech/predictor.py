"""From files to transcripts, by the recogniser that suits the export."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from seqwright.shared.contract import Answer, FilePredictor, Refusal
from seqwright.shared.data.rows import Row
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import UserError, quoted
from seqwright.shared.export.runtime import padded_rows
from seqwright.tasks.speech import audio, documents
from seqwright.tasks.speech.alignment import align
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.ctc_recognition import CtcRecogniser
from seqwright.tasks.speech.manifests import AUDIO_NAMES, AudioPaths
from seqwright.tasks.speech.recording import Recording
from seqwright.tasks.speech.records import SAMPLE_RATE, Clip, SpeechVocabulary, Transcript
from seqwright.tasks.speech.spelling import joined, normalise
from seqwright.tasks.speech.whisper_recognition import WhisperRecogniser

SAMPLE_RECORDING = str(Path(__file__).with_name("sample.flac"))


class SpeechPredictor(FilePredictor[SpeechConfig, Clip, SpeechVocabulary, Transcript]):
    answer_type = Transcript
    input_columns = AUDIO_NAMES
    suffixes = audio.SUFFIXES
    documents: ClassVar = documents.WRITERS
    size_unit = "seconds"
    request_bounds: ClassVar = {"beam_width": (1, 64), "beams": (1, 8)}

    def predict(self, files: Sequence[str | bytes]) -> list[Answer]:
        groups = [self._recordings(file) for file in files]
        heard = self._transcribe(
            [each for group in groups for each in group], self.config.decoding.lm
        )
        return [
            _answer(file, group, list(itertools.islice(heard, len(group))))
            for file, group in zip(files, groups, strict=True)
        ]

    def predict_examples(self, examples: Sequence[Clip], with_lm: bool = False) -> list[Transcript]:
        """Decode greedily unless `with_lm`, whatever the settings, so `wer` measures the export."""
        recordings = ([audio.samples_of(clip)] for clip in examples)
        answers = self._recogniser(with_lm).transcribe(recordings)
        return [
            replace(answer, text=clip.text, warnings=answer.warnings or None)
            for clip, answer in zip(examples, answers, strict=True)
        ]

    def align(self, file: str | bytes, transcript: str) -> Answer:
        """The transcript as it is written, with the time of each word."""
        recogniser = self._recogniser(with_lm=False)
        if not isinstance(recogniser, CtcRecogniser):
            remedy = "Use a CTC model, such as hf://facebook/wav2vec2-base-960h."
            raise UserError("Whisper cannot align a transcript.", remedy)
        if self.config.decoding.channel == "each":
            raise UserError("A transcript is aligned with one channel.", "Give its number.")
        (recording,) = self._recordings(file)
        ((heard, emissions),) = recogniser.with_emissions([recording])
        words = align(transcript, heard.words, emissions, self.vocabulary.alphabet)
        missed = [word for word in words if word.placed is False and normalise(word.word)]
        shown = ", ".join(f"{quoted(word.word)} near {word.start:.0f} s" for word in missed[:3])
        count = f"{len(missed):,} of {len(words):,} words"
        warnings = [f"{count} could not be placed, such as {shown}"] if missed else []
        words = recording.without_pauses(words, trim_edges=False)
        return _answer(
            file, [recording], [Transcript("", " ".join(transcript.split()), words, None, warnings)]
        )

    def export_test_inputs(self, examples: Sequence[Clip]) -> Mapping[str, Any]:
        count = 8 if self.vocabulary.is_ctc else 2
        waveforms = [audio.samples_of(clip)[: 4 * SAMPLE_RATE] for clip in examples[:count]]
        speech = audio.load(SAMPLE_RECORDING)[0]
        waveforms += [speech, speech[:0]]
        return {"audio": padded_rows(waveforms), "lengths": list(map(len, waveforms))}

    def encode_array(self, array: object) -> bytes:
        return audio.as_wav(array)

    @classmethod
    def input_size(cls, given: str | bytes | np.ndarray, limit: float) -> float:
        return audio.seconds(given, limit) if isinstance(given, bytes) else len(given) / SAMPLE_RATE

    @classmethod
    def cell_reader(cls, table: Table, column: int) -> Callable[[Row], str]:
        return AudioPaths(table, column)

    def _recordings(self, file: str | bytes) -> list[Recording]:
        channel = self.config.decoding.channel
        if channel != "each":
            return [Recording(file, int(channel) if channel else None)]
        with suppress(audio.UnusableAudio):  # the recording will tell the reason
            return [Recording(file, number + 1) for number in range(audio.count_channels(file))]
        return [Recording(file)]

    def _recogniser(self, with_lm: bool) -> CtcRecogniser | WhisperRecogniser:
        if with_lm and not self.vocabulary.transcripts:
            cause = "This run has no n-gram model, which a CTC model gets from its training."
            raise UserError(cause, "Leave out lm=true.")
        kind = CtcRecogniser if self.vocabulary.is_ctc else WhisperRecogniser
        decoding = self.config.decoding.model_copy(update={"lm": with_lm})
        return kind(self.export, decoding, self.vocabulary)

    def _transcribe(self, recordings: Sequence[Recording], with_lm: bool) -> Iterator[Transcript]:
        answers = self._recogniser(with_lm).transcribe(recordings)
        for recording, answer in zip(recordings, answers, strict=True):
            words = recording.without_pauses(answer.words, trim_edges=not self.vocabulary.is_ctc)
            yield replace(answer, words=words)


def _answer(
    file: str | bytes, channels: Sequence[Recording], heard: Sequence[Transcript]
) -> Answer:
    name = file if isinstance(file, str) else ""
    if channels[0].error:
        return Refusal(name, channels[0].error)
    warnings = [*channels[0].warnings, *(each for part in heard for each in part.warnings or ())]
    answer = replace(
        max(heard, key=lambda part: len(part.words)), text=name, warnings=warnings or None
    )
    if not heard[1:]:
        return answer
    # A turn is a run of one speaker's words without a long pause. Turns may overlap.
    turns = sorted(
        (
            [replace(word, channel=recording.channel) for word in turn]
            for recording, part in zip(channels, heard, strict=True)
            for turn in documents.utterances(part.words)
        ),
        key=lambda turn: turn[0].start,
    )
    lines = [f"[{turn[0].channel}] {joined(word.word for word in turn)}" for turn in turns]
    return replace(answer, transcript=" ".join(lines), words=list(itertools.chain(*turns)))
