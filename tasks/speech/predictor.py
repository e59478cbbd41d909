"""Transcription through the export, streamed so that only minutes of audio are in memory."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from seqwright.shared.contract import Answer, FilePredictor, Refusal
from seqwright.shared.data.rows import Row
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import UserError
from seqwright.shared.export.runtime import Export, padded_rows
from seqwright.tasks.speech import audio, subtitles
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.manifests import AUDIO_NAMES, AudioPaths
from seqwright.tasks.speech.prefix_search import LmWeights, PrefixSearch
from seqwright.tasks.speech.records import (
    SAMPLE_RATE,
    Clip,
    SpeechVocabulary,
    Transcript,
    Windows,
    Word,
)

SAMPLE_RECORDING = str(Path(__file__).with_name("sample.flac"))
WINDOWS_IN_BLOCK = 16
MAX_BUFFERED_SAMPLES = 120 * SAMPLE_RATE

Decoder = Callable[[Iterable[np.ndarray]], np.ndarray]
"""Maps a recording's blocks of log-probabilities to a CTC path: one symbol per frame."""


@dataclass(frozen=True)
class AudioBlock:
    recording: int
    samples: np.ndarray
    end: int
    """Samples from the start of the recording to the block's end."""
    frames: slice
    """The block's output frames to keep; neighbouring blocks provide the rest."""
    error: str = ""


def greedy(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([block.argmax(axis=1).astype(np.int32) for block in blocks])


class SpeechPredictor(FilePredictor[SpeechConfig, Clip, SpeechVocabulary, Transcript]):
    answer_type = Transcript
    input_columns = AUDIO_NAMES
    documents: ClassVar = {".srt": subtitles.as_srt, ".vtt": subtitles.as_vtt}
    size_unit = "seconds"
    request_bounds: ClassVar = {"beam_width": (1, 64)}

    def predict(self, files: Sequence[str | bytes]) -> list[Answer]:
        recordings = (audio.stream(file) if file.strip() else [] for file in files)
        names = [file if isinstance(file, str) else "" for file in files]
        return self._transcribe(names, recordings, self.config.decoding.lm)

    def predict_examples(self, examples: Sequence[Clip], with_lm: bool = False) -> list[Transcript]:
        """Decode greedily unless `with_lm`, whatever the settings, so `wer` measures the export."""
        recordings = ([audio.samples_of(clip)] for clip in examples)
        answers = self._transcribe([clip.text for clip in examples], recordings, with_lm)
        return [answer for answer in answers if isinstance(answer, Transcript)]

    def export_test_inputs(self, examples: Sequence[Clip]) -> Mapping[str, Any]:
        waveforms = [audio.samples_of(clip)[: 4 * SAMPLE_RATE] for clip in examples[:8]]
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

    def log_probs(
        self, recordings: Iterable[Iterable[np.ndarray]]
    ) -> Iterator[tuple[AudioBlock, np.ndarray]]:
        """Yield each recording's blocks with their log-probabilities. Short ones are batched."""
        windows = self.vocabulary.windows
        blocks = (b for n, stream in enumerate(recordings) for b in _blocks(n, stream, windows))
        while group := list(_next_batch(blocks)):
            waveforms = [block.samples for block in group]
            rows = self.export.rows("log_probs", audio=waveforms, lengths=list(map(len, waveforms)))
            for block, row in zip(group, rows, strict=True):
                yield block, row["log_probs"][: row["frames"]][block.frames]

    @cached_property
    def _prefix_search(self) -> Decoder:
        if not self.vocabulary.transcripts:
            cause = "This run was only converted, so it has no language model."
            raise UserError(cause, "Fine-tune it on transcripts, or leave out lm=true.")
        search = PrefixSearch(self.vocabulary.language_model, self.config.decoding.beam_width)
        weights = LmWeights(*self.export.call("describe")["lm_weights"].tolist())
        return lambda blocks: search.best_path(blocks, weights)

    def _transcribe(
        self, names: Sequence[str], recordings: Iterable[Iterable[np.ndarray]], with_lm: bool
    ) -> list[Answer]:
        decode = self._prefix_search if with_lm else greedy
        grouped = itertools.groupby(self.log_probs(recordings), lambda pair: pair[0].recording)
        return [_answer(self.export, names[number], blocks, decode) for number, blocks in grouped]


def _answer(
    export: Export, name: str, blocks: Iterable[tuple[AudioBlock, np.ndarray]], decode: Decoder
) -> Answer:
    length, error = 0, ""

    def log_probs() -> Iterator[np.ndarray]:
        nonlocal length, error
        for block, values in blocks:
            length, error = block.end, block.error
            yield values

    path = decode(log_probs())
    if error:
        return Refusal(name, error)
    (row,) = export.rows("spell", path=[path], lengths=[length])
    timed = zip(row["words"], row["start"].tolist(), row["end"].tolist(), strict=True)
    words = [Word(word.decode(), round(start, 3), round(end, 3)) for word, start, end in timed]
    return Transcript(name, row["transcript"].decode(), words)


def _blocks(number: int, stream: Iterable[np.ndarray], windows: Windows) -> Iterator[AudioBlock]:
    """Cut a stream into blocks that overlap by one window and meet in its middle, away from any
    splice. Their frames are then exactly those that the export gives for the whole recording."""
    advance, middle = (WINDOWS_IN_BLOCK - 1) * windows.hop, windows.size // 2 // windows.stride
    size, last = advance + windows.size, advance // windows.stride + middle
    buffer, count, offset, first = [np.zeros(0, np.float32)], 0, 0, 0
    try:
        for samples in stream:
            buffer.append(samples)
            count += len(samples)
            while count > size:
                joined = np.concatenate(buffer) if buffer[1:] else buffer[0]
                yield AudioBlock(number, joined[:size], offset + size, slice(first, last))
                buffer, count, offset, first = (
                    [joined[advance:]],
                    count - advance,
                    offset + advance,
                    middle,
                )
    except audio.UnusableAudio as reason:
        yield AudioBlock(number, np.zeros(0, np.float32), 0, slice(0), str(reason))
    else:
        yield AudioBlock(number, np.concatenate(buffer), offset + count, slice(first, None))


def _next_batch(blocks: Iterator[AudioBlock]) -> Iterator[AudioBlock]:
    total = 0
    for block in blocks:
        yield block
        if (total := total + len(block.samples)) > MAX_BUFFERED_SAMPLES:
            return
