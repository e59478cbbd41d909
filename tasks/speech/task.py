"""The `speech` task."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from seqwright.shared.contract import Answer, Learner, Task
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.rows import Row
from seqwright.shared.data.sources import NamedSet
from seqwright.shared.data.split_names import Splits
from seqwright.shared.data.tables import Table
from seqwright.shared.export.calling import Export, padded_rows
from seqwright.shared.metrics import Metric
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.report.blocks import Section
from seqwright.tasks.speech import (
    answering,
    audio,
    layouts,
    reading,
    report,
    scoring,
    subtitles,
    vocabularies,
)
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.manifests import AUDIO_NAMES, Sources
from seqwright.tasks.speech.records import SAMPLE_RATE, Clip, SpeechVocabulary, Transcript
from seqwright.tasks.speech.report import Scored

_SAMPLE = {"units": 64, "layers": 1, "min_steps": 500, "epochs": 1, "shapes": 1, "checks": 3}
NAMED_SETS = {
    "sample": NamedSet(Path(__file__).parent, {"train": "sample.tsv"}, settings=_SAMPLE),
    "an4": NamedSet("an4", {"train": "."}, "https://github.com/cmusphinx/an4"),
    "fsdd": NamedSet(
        "fsdd",
        {"train": "recordings"},
        "https://github.com/Jakobovski/free-spoken-digit-dataset (v1.0.10)",
    ),
    "librispeech": NamedSet(
        "librispeech", {"test": "LibriSpeech/test-other"}, "https://www.openslr.org/12"
    ),
    "longform": NamedSet(
        "longform", {"test": "7312-92432.flac"}, "LibriSpeech (docs/speech.md says how)"
    ),
    "ljspeech": NamedSet(
        "ljspeech", {"train": "LJSpeech-1.1"}, "https://keithito.com/LJ-Speech-Dataset/"
    ),
}


class Speech(Task[SpeechConfig, Clip, SpeechVocabulary, Transcript]):
    name = "speech"
    summary = "Transcribes recordings, with the time of each word."
    folder = Path(__file__).parent
    named_sets = NAMED_SETS
    example_input = str(Path(__file__).with_name("sample.flac"))
    input_name, input_columns = "file", AUDIO_NAMES
    documents: ClassVar = {".srt": subtitles.as_srt, ".vtt": subtitles.as_vtt}
    baseline_name = "the transcript of the training clip with the nearest average features"
    length_unit = "seconds, rounded up"
    architectures: ClassVar = {"wav2vec2": "wav2vec2"}
    head = "CTC"
    config_type, example_type, vocabulary_type = SpeechConfig, Clip, SpeechVocabulary

    def locate(self, path: Path, config: SpeechConfig, findings: Findings) -> Splits:
        return layouts.locate(path, findings)

    def read(self, source: Source, config: SpeechConfig, findings: Findings) -> Iterator[Clip]:
        return reading.read_clips(source, config.data, findings)

    def cut(
        self, examples: Split[Clip], missing: Sequence[str], config: SpeechConfig
    ) -> Iterable[tuple[str, Clip]]:
        return reading.cut_by_speaker(examples, missing)

    def packed(self, example: Clip, config: SpeechConfig) -> Clip:
        flac = audio.as_flac(audio.samples_of(example))
        return replace(example, flac=base64.b64encode(flac).decode())

    def vocabulary(self, train: Split[Clip], config: SpeechConfig) -> SpeechVocabulary:
        return vocabularies.learnt(train, config.model)

    def converted(self, checkpoint: Checkpoint, config: SpeechConfig) -> SpeechVocabulary:
        return vocabularies.converted(checkpoint, config.model)

    def adapted(
        self, earlier: SpeechVocabulary, train: Split[Clip], config: SpeechConfig
    ) -> SpeechVocabulary:
        return vocabularies.adapted(earlier, train, config.model)

    def check(self, split: Split[Clip], vocabulary: SpeechVocabulary, findings: Findings) -> None:
        for clip in split:
            if problem := vocabulary.flaw(clip):
                message = f"{problem}; such clips are scored but not trained on"
                findings.warn(message, clip.origin, clip.text)
            for character in sorted({*clip.transcript} - {*vocabulary.alphabet}):
                message = f"the model has no letter {character!r}, so it counts as an error"
                findings.warn(message, clip.origin, clip.text)

    def learner(self, config: SpeechConfig, vocabulary: SpeechVocabulary) -> Learner[Clip]:
        from seqwright.tasks.speech.learner import SpeechLearner

        return SpeechLearner(config, vocabulary)

    def probes(self, examples: Sequence[Clip], config: SpeechConfig) -> Mapping[str, Any]:
        waveforms = [audio.samples_of(clip)[: 4 * SAMPLE_RATE] for clip in examples[:8]]
        speech = audio.load(self.example_input)[0]
        waveforms += [speech, speech[:0]]
        return {"audio": padded_rows(waveforms), "lengths": list(map(len, waveforms))}

    def inputs_in(self, table: Table, column: int) -> Callable[[Row], str]:
        return Sources(table, column)

    def as_file(self, item: object) -> bytes:
        return audio.as_wav(item)

    def predict(
        self, export: Export, texts: Sequence[str | bytes], config: SpeechConfig
    ) -> list[Answer]:
        decode: answering.Decoder = answering.greedy
        if config.decoding.lm:
            decode = answering.with_language_model(export, config.decoding.beam_width)
        return list(answering.transcribe_files(export, texts, decode))

    def attempt(
        self, export: Export, examples: Sequence[Clip], config: SpeechConfig
    ) -> list[Transcript]:
        """Always greedy, so that `wer` is what the bare export delivers."""
        return answering.transcribe_clips(export, examples, answering.greedy)

    def baseline(self, evaluation: Scored) -> list[Transcript]:
        return scoring.nearest_transcripts(evaluation.train, evaluation.examples)

    def metric_names(self, vocabulary: SpeechVocabulary) -> list[str]:
        return ["wer", "cer", "wer_with_lm"] if vocabulary.transcripts else ["wer", "cer"]

    def score(
        self, examples: Sequence[Clip], predictions: Sequence[Transcript]
    ) -> dict[str, Metric]:
        return scoring.score(examples, predictions)

    def further_scores(self, evaluation: Scored) -> dict[str, Metric]:
        export, clips = evaluation.export, evaluation.examples
        if not evaluation.vocabulary.transcripts:
            return {}
        decode = answering.with_language_model(export, evaluation.config.decoding.beam_width)
        wer = self.score(clips, answering.transcribe_clips(export, clips, decode))["wer"]
        return {"wer_with_lm": replace(wer, meaning="wer when searching with the n-gram model")}

    def sections(self, evaluation: Scored) -> Iterable[Section]:
        return report.sections(evaluation)
