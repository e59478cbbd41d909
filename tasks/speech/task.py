"""The `speech` task."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.contract import AutoStart, Reader, Task
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.sources import NamedSet
from seqwright.shared.data.split_names import Splits
from seqwright.tasks.speech import audio, layouts, reading, report
from seqwright.tasks.speech.builder import SpeechBuilder, SpeechHead, WhisperHead, trial_error
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.explain import explain
from seqwright.tasks.speech.predictor import SAMPLE_RECORDING, SpeechPredictor
from seqwright.tasks.speech.records import Clip
from seqwright.tasks.speech.scoring import SpeechScorer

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


class SpeechReader(Reader[SpeechConfig, Clip]):
    example_type = Clip
    named_sets = NAMED_SETS
    length_unit = "seconds, rounded up"

    def locate(self, path: Path, config: SpeechConfig, findings: Findings) -> Splits:
        return layouts.locate(path, findings)

    def read(self, source: Source, config: SpeechConfig, findings: Findings) -> Iterator[Clip]:
        return reading.read_clips(source, config.data, findings)

    def split(
        self, examples: Split[Clip], missing: Sequence[str], config: SpeechConfig
    ) -> Iterable[tuple[str, Clip]]:
        return reading.split_by_speaker(examples, missing)

    def inline_media(self, example: Clip) -> Clip:
        flac = audio.as_flac(audio.samples_of(example))
        return replace(example, flac=base64.b64encode(flac).decode())


task = Task(
    name="speech",
    summary="Transcribes recordings, with the time of each word.",
    folder=Path(__file__).parent,
    example_input=SAMPLE_RECORDING,
    config_type=SpeechConfig,
    reader=SpeechReader(),
    builder=SpeechBuilder(),
    predictor=SpeechPredictor,
    scorer=SpeechScorer(),
    report=report.sections,
    explain=explain,
    heads=[SpeechHead(), WhisperHead()],
    auto_start=AutoStart("speech", 0, 15, trial_error, lambda clip: clip.transcript),
)
