"""The `captions` task."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seqwright.shared.contract import Answer, Learner, Task
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source, folder_of
from seqwright.shared.data.rows import Row
from seqwright.shared.data.sources import NamedSet
from seqwright.shared.data.split_names import Splits
from seqwright.shared.data.tables import Table
from seqwright.shared.export.calling import Export
from seqwright.shared.metrics import Metric
from seqwright.shared.report.blocks import Section
from seqwright.tasks.captions import answering, images, reading, report, scoring, vocabularies
from seqwright.tasks.captions.config import CaptionsConfig
from seqwright.tasks.captions.records import (
    MAX_WORDS,
    Captioned,
    CaptionsVocabulary,
    Described,
    words_of,
)
from seqwright.tasks.captions.report import Scored

_SAMPLE = {"image_encoder": "random", "image_size": 48, "units": 64, "dropout": 0.1, "shapes": 1}
NAMED_SETS = {
    "sample": NamedSet(Path(__file__).parent, {"train": "sample.csv"}, settings=_SAMPLE),
    "flickr8k_128": NamedSet(
        "flickr8k_128", {"train": "."}, "the makers of Flickr8k (docs/captions.md says how)"
    ),
}


class Captions(Task[CaptionsConfig, Described, CaptionsVocabulary, Captioned]):
    name = "captions"
    summary = "Describes an image in a sentence."
    folder = Path(__file__).parent
    named_sets = NAMED_SETS
    example_input = str(Path(__file__).with_name("sample.png"))
    input_name, input_columns = "file", reading.IMAGE_NAMES
    baseline_name = "a caption of the training image with the nearest features"
    length_unit = "words in a caption"
    config_type, example_type, vocabulary_type = CaptionsConfig, Described, CaptionsVocabulary

    def locate(self, path: Path, config: CaptionsConfig, findings: Findings) -> Splits:
        return reading.locate(path, findings)

    def read(
        self, source: Source, config: CaptionsConfig, findings: Findings
    ) -> Iterator[Described]:
        return reading.read_described(source, config.data, findings)

    def packed(self, example: Described, config: CaptionsConfig) -> Described:
        kept = images.to_keep(images.content_of(example))
        return replace(example, packed=base64.b64encode(kept).decode())

    def vocabulary(self, train: Split[Described], config: CaptionsConfig) -> CaptionsVocabulary:
        return self.adapted(vocabularies.NO_WORDS, train, config)

    def adapted(
        self, earlier: CaptionsVocabulary, train: Split[Described], config: CaptionsConfig
    ) -> CaptionsVocabulary:
        return vocabularies.adapted(earlier, train, config.model.words)

    def completed(
        self, vocabulary: CaptionsVocabulary, train: Split[Described], config: CaptionsConfig
    ) -> CaptionsVocabulary:
        encoder = vocabulary.encoder or vocabularies.encoder_spec(config.model.image_encoder)
        return replace(vocabulary, encoder=encoder)

    def check(
        self, split: Split[Described], vocabulary: CaptionsVocabulary, findings: Findings
    ) -> None:
        for example in split:
            if any(len(words_of(caption)) > MAX_WORDS for caption in example.captions):
                message = f"a caption of over {MAX_WORDS} words is scored but not trained on"
                findings.warn(message, example.origin, example.text)

    def learner(self, config: CaptionsConfig, vocabulary: CaptionsVocabulary) -> Learner[Described]:
        from seqwright.tasks.captions.learner import CaptionsLearner

        return CaptionsLearner(config, vocabulary)

    def probes(self, examples: Sequence[Described], config: CaptionsConfig) -> Mapping[str, Any]:
        return {"image": [*map(images.content_of, examples), images.read(self.example_input), b""]}

    def inputs_in(self, table: Table, column: int) -> Callable[[Row], str]:
        find = reading.finder_for(table.source)

        def source(row: Row) -> str:
            try:
                return (name := row[column].strip()) and find(name)
            except images.UnusableImage:  # it is then refused as missing
                return str(folder_of(table.source) / name)

        return source

    def as_file(self, item: object) -> bytes:
        return images.as_png(item)

    def predict(self, export: Export, texts: Sequence[Any], config: CaptionsConfig) -> list[Answer]:
        return list(answering.caption_files(export, texts, config.decoding))

    def attempt(
        self, export: Export, examples: Sequence[Described], config: CaptionsConfig
    ) -> list[Captioned]:
        return list(answering.caption_examples(export, examples, config.decoding))

    def baseline(self, evaluation: Scored) -> list[Captioned]:
        return scoring.nearest_captions(evaluation.export, evaluation.train, evaluation.examples)

    def metric_names(self, vocabulary: CaptionsVocabulary) -> list[str]:
        return ["bleu", "chrf"]

    def score(
        self, examples: Sequence[Described], predictions: Sequence[Captioned]
    ) -> dict[str, Metric]:
        return scoring.score(examples, predictions)

    def sections(self, evaluation: Scored) -> Iterable[Section]:
        return report.sections(evaluation)
