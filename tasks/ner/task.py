"""The `ner` task."""

from collections.abc import Iterator
from pathlib import Path

from seqwright.shared.contract import AutoStart, Reader, Task, WordVectorStart
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.tasks.ner import report
from seqwright.tasks.ner.audit import find_suspects
from seqwright.tasks.ner.builder import NerBuilder, NerHead, add_words
from seqwright.tasks.ner.config import NerConfig
from seqwright.tasks.ner.distiller import NerDistiller
from seqwright.tasks.ner.explain import explain
from seqwright.tasks.ner.named_sets import NAMED_SETS
from seqwright.tasks.ner.predictor import NerPredictor, OnnxTagger
from seqwright.tasks.ner.reading import read_tagged
from seqwright.tasks.ner.records import TaggedExample
from seqwright.tasks.ner.review import NerReviewer
from seqwright.tasks.ner.scoring import NerScorer


class NerReader(Reader[NerConfig, TaggedExample]):
    example_type = TaggedExample
    named_sets = NAMED_SETS
    length_unit = "words"

    def read(
        self, source: Source, config: NerConfig, findings: Findings
    ) -> Iterator[TaggedExample]:
        return read_tagged(source, config.data, findings)


task = Task(
    name="ner",
    summary="Finds named entities in text, or tags each word.",
    folder=Path(__file__).parent,
    example_input="Ada Okafor flew to Lisbon on Monday.",
    config_type=NerConfig,
    reader=NerReader(),
    builder=NerBuilder(),
    predictor=NerPredictor,
    onnx_predictor=OnnxTagger,
    scorer=NerScorer(),
    report=report.sections,
    explain=explain,
    reviewer=NerReviewer(),
    distiller=NerDistiller(),
    heads=[NerHead()],
    auto_start=AutoStart("token", passes=9, usual_minutes=30),
    audit=find_suspects,
    word_vectors=WordVectorStart("word_size", add_words),
)
