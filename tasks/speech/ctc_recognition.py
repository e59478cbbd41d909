"""Streaming recordings through a CTC export, so that only minutes of audio are in memory."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqwright.shared.export.runtime import Export
from seqwright.tasks.speech.config import SpeechDecoding
from seqwright.tasks.speech.forced_alignment import Emissions
from seqwright.tasks.speech.hotwords import Hotwords
from seqwright.tasks.speech.prefix_search import LmWeights, PrefixSearch
from seqwright.tasks.speech.records import (
    SAMPLE_RATE,
    SpeechVocabulary,
    Transcript,
    Windows,
    timed_words,
)
from seqwright.tasks.speech.spelling import joined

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


def greedy(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([block.argmax(axis=1).astype(np.int32) for block in blocks])


class CtcRecogniser:
    def __init__(
        self, export: Export, decoding: SpeechDecoding, vocabulary: SpeechVocabulary
    ) -> None:
        self.export, self.decoding, self.vocabulary = export, decoding, vocabulary

    def transcribe(self, recordings: Iterable[Iterable[np.ndarray]]) -> Iterator[Transcript]:
        if not self.decoding.hotwords:
            yield from (self._decode(blocks) for blocks in self._by_recording(recordings))
            return
        hotwords = Hotwords(self.decoding.hotwords, self.vocabulary.alphabet)
        for answer, emissions in self.with_emissions(recordings):
            words = hotwords.mend(answer.words, emissions, self.decoding.hotword_boost)
            yield replace(answer, transcript=joined(word.word for word in words), words=words)

    def with_emissions(
        self, recordings: Iterable[Iterable[np.ndarray]]
    ) -> Iterator[tuple[Transcript, Emissions]]:
        """These take about 20 MB for an hour."""
        for blocks in self._by_recording(recordings):
            kept = [(replace(block, samples=np.zeros(0)), values) for block, values in blocks]
            log_probs = np.concatenate([values for _, values in kept])
            seconds = self.vocabulary.stride / SAMPLE_RATE
            yield self._decode(kept), Emissions(log_probs, seconds)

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

    def _by_recording(
        self, recordings: Iterable[Iterable[np.ndarray]]
    ) -> Iterator[Iterable[tuple[AudioBlock, np.ndarray]]]:
        grouped = itertools.groupby(self.log_probs(recordings), lambda pair: pair[0].recording)
        return (blocks for _, blocks in grouped)

    @cached_property
    def _decoder(self) -> Decoder:
        if not self.decoding.lm:
            return greedy
        search = PrefixSearch(self.vocabulary.language_model, self.decoding.beam_width)
        weights = LmWeights(*self.export.call("describe")["lm_weights"].tolist())
        return lambda blocks: search.best_path(blocks, weights)

    def _decode(self, blocks: Iterable[tuple[AudioBlock, np.ndarray]]) -> Transcript:
        length = 0

        def log_probs() -> Iterator[np.ndarray]:
            nonlocal length
            for block, values in blocks:
                length = block.end
                yield values

        path = self._decoder(log_probs())
        (row,) = self.export.rows("spell", path=[path], lengths=[length])
        return Transcript("", row["transcript"].decode(), timed_words(row))


def _blocks(number: int, stream: Iterable[np.ndarray], windows: Windows) -> Iterator[AudioBlock]:
    """Cut a stream into blocks that overlap by one window and meet in its middle, away from any
    splice. Their frames are then exactly those that the export gives for the whole recording."""
    advance, middle = (WINDOWS_IN_BLOCK - 1) * windows.hop, windows.size // 2 // windows.stride
    size, last = advance + windows.size, advance // windows.stride + middle
    buffer, count, offset, first = [np.zeros(0, np.float32)], 0, 0, 0
    for samples in stream:
        buffer.append(samples)
        count += len(samples)
        while count > size:
            whole = np.concatenate(buffer) if buffer[1:] else buffer[0]
            yield AudioBlock(number, whole[:size], offset + size, slice(first, last))
            buffer, first = [whole[advance:]], middle
            count, offset = count - advance, offset + advance
    yield AudioBlock(number, np.concatenate(buffer), offset + count, slice(first, None))


def _next_batch(blocks: Iterator[AudioBlock]) -> Iterator[AudioBlock]:
    total = 0
    for block in blocks:
        yield block
        if (total := total + len(block.samples)) > MAX_BUFFERED_SAMPLES:
            return
