"""The `translation` task."""

from collections.abc import Iterator
from pathlib import Path

from seqwright.shared.contract import Reader, Task
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.split_names import Splits
from seqwright.tasks.translation import reading, report
from seqwright.tasks.translation.builder import TranslationBuilder
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.explain import explain
from seqwright.tasks.translation.named_sets import NAMED_SETS
from seqwright.tasks.translation.predictor import TranslationPredictor
from seqwright.tasks.translation.records import Sentence
from seqwright.tasks.translation.scoring import TranslationScorer
from seqwright.tasks.translation.warm_start import TranslationHead


class TranslationReader(Reader[TranslationConfig, Sentence]):
    example_type = Sentence
    named_sets = NAMED_SETS
    length_unit = "source words"

    def locate(self, path: Path, config: TranslationConfig, findings: Findings) -> Splits:
        return reading.locate(path, config.data, findings)

    def read(
        self, source: Source, config: TranslationConfig, findings: Findings
    ) -> Iterator[Sentence]:
        return reading.read_sentences(source, config.data, findings)


task = Task(
    name="translation",
    summary="Translates sentences from one language into another.",
    folder=Path(__file__).parent,
    example_input="The old man sees a dog in the park.",
    config_type=TranslationConfig,
    reader=TranslationReader(),
    builder=TranslationBuilder(),
    predictor=TranslationPredictor,
    scorer=TranslationScorer(),
    report=report.sections,
    explain=explain,
    heads=[TranslationHead()],
)
