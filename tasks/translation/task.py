"""The `translation` task."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from seqwright.shared.contract import Learner, Task
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.split_names import Splits
from seqwright.shared.export.calling import Export
from seqwright.shared.metrics import Metric
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.report.blocks import Section
from seqwright.tasks.translation import reading, report, scoring
from seqwright.tasks.translation.answering import translate
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.named_sets import NAMED_SETS
from seqwright.tasks.translation.pieces import adapt_vocabulary, learn_vocabulary
from seqwright.tasks.translation.records import Sentence, Translated, TranslationVocabulary
from seqwright.tasks.translation.report import Scored
from seqwright.tasks.translation.t5_spec import note_unknown_letters, t5_vocabulary


class Translation(Task[TranslationConfig, Sentence, TranslationVocabulary, Translated]):
    name = "translation"
    summary = "Translates sentences from one language into another."
    folder = Path(__file__).parent
    named_sets = NAMED_SETS
    example_input = "The old man sees a dog in the park."
    baseline_name = "the translation of the most similar training sentence"
    length_unit = "source words"
    architectures: ClassVar = {"t5": "T5"}
    head = "ConditionalGeneration"
    config_type, example_type, vocabulary_type = TranslationConfig, Sentence, TranslationVocabulary

    def locate(self, path: Path, config: TranslationConfig, findings: Findings) -> Splits:
        return reading.locate(path, config.data, findings)

    def read(
        self, source: Source, config: TranslationConfig, findings: Findings
    ) -> Iterator[Sentence]:
        return reading.read_sentences(source, config.data, findings)

    def vocabulary(
        self, train: Split[Sentence], config: TranslationConfig
    ) -> TranslationVocabulary:
        return learn_vocabulary(train, config.model.pieces)

    def converted(self, checkpoint: Checkpoint, config: TranslationConfig) -> TranslationVocabulary:
        return t5_vocabulary(checkpoint, config)

    def adapted(
        self, earlier: TranslationVocabulary, train: Split[Sentence], config: TranslationConfig
    ) -> TranslationVocabulary:
        return adapt_vocabulary(earlier, train)

    def check(
        self, split: Split[Sentence], vocabulary: TranslationVocabulary, findings: Findings
    ) -> None:
        for source, target, origin in (pair for sentence in split for pair in sentence.pairs()):
            if flaw := vocabulary.lengths.flaw(source, target):
                findings.warn(f"{flaw}; such pairs are scored but not trained on", origin)
        if vocabulary.base:
            note_unknown_letters(split, vocabulary, findings)

    def learner(
        self, config: TranslationConfig, vocabulary: TranslationVocabulary
    ) -> Learner[Sentence]:
        from seqwright.tasks.translation.learner import TranslationLearner

        return TranslationLearner(config, vocabulary)

    def predict(
        self, export: Export, texts: Sequence[str], config: TranslationConfig
    ) -> list[Translated]:
        return translate(export, texts, config.decoding)

    def attempt(
        self, export: Export, examples: Sequence[Sentence], config: TranslationConfig
    ) -> list[Translated]:
        return self.predict(export, [example.text for example in examples], config)

    def baseline(self, evaluation: Scored) -> list[Translated]:
        return scoring.nearest_translations(evaluation.train, evaluation.examples)

    def metric_names(self, vocabulary: TranslationVocabulary) -> list[str]:
        return ["bleu", "chrf"]

    def score(
        self, examples: Sequence[Sentence], predictions: Sequence[Translated]
    ) -> dict[str, Metric]:
        return scoring.score(examples, predictions)

    def gist(self, prediction: Translated) -> str:
        return prediction.translation

    def sections(self, evaluation: Scored) -> Iterable[Section]:
        return report.sections(evaluation)
