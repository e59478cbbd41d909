"""The recogniser's examples, vocabulary and answers."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property

from seqwright.shared.contract import Answer
from seqwright.shared.data.examples import Example
from seqwright.shared.text.ngram import KneserNey

SAMPLE_RATE = 16_000
FRAME = SAMPLE_RATE // 100
"""Samples in 10 ms: the hop length of the features, and the unit of `batch_tokens`."""
BLANK, SPACE = 0, 1
"""Reserved ids. The language model uses BLANK as its end-of-sentence token."""
MAX_TRAIN_SECONDS = 40
"""Longer clips are scored but not trained on."""


@dataclass(frozen=True)
class Clip(Example):
    """`text` is the recording's name, as the data gives it."""

    transcript: str
    speaker: str | None
    path: str
    """The file's full path, followed by `#t=START,END` for a part of it."""
    samples: int
    rate: int
    """The file's own sample rate."""
    digest: str
    profile: tuple[float, ...]
    """Mean log-mel features, for the nearest-neighbour baseline."""
    flac: str = ""
    """The audio as Base64 FLAC, set by `inline_media`."""

    @property
    def dedup_key(self) -> str:
        return self.digest

    @property
    def name(self) -> str:
        return self.text

    @property
    def group_key(self) -> str | None:
        return self.speaker and f"speaker {self.speaker}"

    def __len__(self) -> int:
        return -(-self.samples // SAMPLE_RATE)

    def gold_text(self) -> str:
        return self.transcript


@dataclass(frozen=True)
class Windows:
    """Sliding windows over a long recording. Sizes are in samples, and multiples of `stride`."""

    stride: int
    overlap: int

    @property
    def hop(self) -> int:
        return 3 * self.overlap

    @property
    def size(self) -> int:
        return self.hop + self.overlap


@dataclass(frozen=True)
class SpeechVocabulary:
    alphabet: tuple[str, ...]
    """The symbol of each id: "" for the blank, the space, and the transcripts' characters."""
    stride: int
    """Samples for each frame of the network's output."""
    top_frequency: int
    """The highest frequency in the training audio, in Hz."""
    longest: int
    """Samples in the longest clip that was trained on."""
    transcripts: tuple[str, ...]
    """The language model's training text. It is not part of the export."""
    lm_order: int
    receptive_field: int = 0
    """Samples that the first frame needs; 0 if it is centred on the first sample."""

    def samples_needed(self, transcript: str) -> int:
        return self.receptive_field + max(frames_needed(transcript) - 1, 0) * self.stride

    def skip_reason(self, clip: Clip) -> str | None:
        """Why a clip cannot be trained on, or None if it can."""
        if clip.samples < self.samples_needed(clip.transcript):
            return "too short for its transcript"
        return f"longer than {MAX_TRAIN_SECONDS} seconds" if len(clip) > MAX_TRAIN_SECONDS else None

    @property
    def windows(self) -> Windows:
        """Inference windows as long as the longest training clip, but at least 8 seconds."""
        return Windows(
            self.stride, -(-max(self.longest, 8 * SAMPLE_RATE) // (4 * self.stride)) * self.stride
        )

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.alphabet)}

    def encode(self, transcript: str) -> list[int]:
        return [self._ids[character] for character in transcript]

    @cached_property
    def language_model(self) -> KneserNey:
        sequences = ([*self.encode(transcript), BLANK] for transcript in self.transcripts)
        return KneserNey(sequences, len(self.alphabet), self.lm_order)


@dataclass(frozen=True)
class Word:
    word: str
    start: float
    end: float


@dataclass(frozen=True)
class Transcript(Answer):
    transcript: str
    words: list[Word] = field(default_factory=list)

    def columns(self) -> dict[str, str | float | None]:
        return {"transcript": self.transcript}

    def __str__(self) -> str:
        return self.transcript


def frames_needed(transcript: str) -> int:
    """The minimum length of a CTC path: a frame per character, and a blank between repeats."""
    return len(transcript) + sum(a == b for a, b in itertools.pairwise(transcript))
