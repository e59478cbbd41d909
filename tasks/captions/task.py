"""The `captions` task."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from seqwright.shared.contract import Reader, Task
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.sources import NamedSet
from seqwright.shared.data.split_names import Splits
from seqwright.tasks.captions import images, reading, report
from seqwright.tasks.captions.builder import CaptionsBuilder
from seqwright.tasks.captions.config import CaptionsConfig
from seqwright.tasks.captions.explain import explain
from seqwright.tasks.captions.predictor import SAMPLE_IMAGE, CaptionsPredictor
from seqwright.tasks.captions.records import ImageExample
from seqwright.tasks.captions.scoring import CaptionsScorer

_SAMPLE = {"image_encoder": "random", "image_size": 48, "units": 64, "dropout": 0.1, "shapes": 1}
NAMED_SETS = {
    "sample": NamedSet(Path(__file__).parent, {"train": "sample.csv"}, settings=_SAMPLE),
    "flickr8k_128": NamedSet(
        "flickr8k_128", {"train": "."}, "the makers of Flickr8k (docs/captions.md says how)"
    ),
}


class CaptionsReader(Reader[CaptionsConfig, ImageExample]):
    example_type = ImageExample
    named_sets = NAMED_SETS
    length_unit = "words in a caption"

    def locate(self, path: Path, config: CaptionsConfig, findings: Findings) -> Splits:
        return reading.locate(path, findings)

    def read(
        self, source: Source, config: CaptionsConfig, findings: Findings
    ) -> Iterator[ImageExample]:
        return reading.read_examples(source, config.data, findings)

    def inline_media(self, example: ImageExample) -> ImageExample:
        kept = images.shrink_for_storage(images.content_of(example))
        return replace(example, packed=base64.b64encode(kept).decode())


task = Task(
    name="captions",
    summary="Describes an image in a sentence.",
    folder=Path(__file__).parent,
    example_input=SAMPLE_IMAGE,
    config_type=CaptionsConfig,
    reader=CaptionsReader(),
    builder=CaptionsBuilder(),
    predictor=CaptionsPredictor,
    scorer=CaptionsScorer(),
    report=report.sections,
    explain=explain,
)
