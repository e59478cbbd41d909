"""The `lm` task."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from seqwright.shared.contract import Reader, Task, WordVectorStart
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.tasks.lm import report
from seqwright.tasks.lm.builder import LmBuilder, LmHead, add_words
from seqwright.tasks.lm.config import LmConfig
from seqwright.tasks.lm.explain import explain
from seqwright.tasks.lm.named_sets import NAMED_SETS
from seqwright.tasks.lm.predictor import LmPredictor
from seqwright.tasks.lm.reading import read_passages, split_in_order
from seqwright.tasks.lm.records import Passage
from seqwright.tasks.lm.scoring import LmScorer


class LmReader(Reader[LmConfig, Passage]):
    example_type = Passage
    named_sets = NAMED_SETS
    length_unit = "characters"

    def read(self, source: Source, config: LmConfig, findings: Findings) -> Iterator[Passage]:
        return read_passages(source, config.data, findings)

    def split(
        self, examples: Split[Passage], missing: Sequence[str], config: LmConfig
    ) -> Iterable[tuple[str, Passage]]:
        if next(iter(examples)).is_item:
            return super().split(examples, missing, config)
        return split_in_order(examples, missing, between_words=config.model.unit == "word")


task = Task(
    name="lm",
    summary="A language model, which continues and scores text.",
    folder=Path(__file__).parent,
    example_input="The",
    config_type=LmConfig,
    reader=LmReader(),
    builder=LmBuilder(),
    predictor=LmPredictor,
    scorer=LmScorer(),
    report=report.sections,
    explain=explain,
    heads=[LmHead()],
    word_vectors=WordVectorStart("embedding_size", add_words),
)
