"""The picture of one answer: a transcript that follows the recording."""

from collections.abc import Iterator

from seqwright.shared.report.blocks import Section, TimedText
from seqwright.tasks.speech.predictor import SpeechPredictor
from seqwright.tasks.speech.records import Transcript


def explain(predictor: SpeechPredictor, content: bytes, answer: Transcript) -> Iterator[Section]:
    if not answer.words:
        yield Section("No words", "The model heard no speech.")
        return
    words = TimedText([(each.word, each.start, each.end) for each in answer.words])
    yield Section("Transcript", "Play the recording to follow it, or choose a word.", [words])
