"""The `sentiment` task."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.contract import Learner, Task
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.sources import NamedSet
from seqwright.shared.data.split_names import Splits
from seqwright.shared.data.vocabulary import folded
from seqwright.shared.export.calling import Export
from seqwright.shared.metrics import Metric
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.encoder_spec import ENCODERS
from seqwright.shared.report.blocks import Section
from seqwright.tasks.sentiment import report, scoring, vocabularies
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.reading import read_labelled
from seqwright.tasks.sentiment.records import (
    Labelled,
    SentimentVocabulary,
    Verdict,
)
from seqwright.tasks.sentiment.report import Scored

_TREES = {split: f"trees/{split}.txt" for split in ("train", "dev", "test")}
_SST_HOME = "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip"
NAMED_SETS = {
    "sample": NamedSet(Path(__file__).parent, {"train": "sample.csv"}),
    "sst": NamedSet("sst", _TREES, _SST_HOME, settings={"tree_labels": "two"}),
    "sst5": NamedSet("sst", _TREES, _SST_HOME),
    "uci_sentiment": NamedSet("uci_sentiment", {"train": "."}, "https://doi.org/10.24432/C57604"),
}


class Sentiment(Task[SentimentConfig, Labelled, SentimentVocabulary, Verdict]):
    name = "sentiment"
    summary = "Gives a text one of your labels, with calibrated scores."
    folder = Path(__file__).parent
    named_sets = NAMED_SETS
    example_input = "Slow delivery, but the kettle is lovely."
    baseline_name = "logistic regression on TF-IDF weights of words and word pairs"
    length_unit = "words"
    word_size = "word_size"
    architectures, head = ENCODERS, "SequenceClassification"
    config_type, example_type, vocabulary_type = SentimentConfig, Labelled, SentimentVocabulary

    def locate(self, path: Path, config: SentimentConfig, findings: Findings) -> Splits:
        if config.data.format == "folders" and path.is_dir():  # a label may be called "test"
            return {"train": [path]}
        return super().locate(path, config, findings)

    def read(
        self, source: Source, config: SentimentConfig, findings: Findings
    ) -> Iterator[Labelled]:
        return read_labelled(source, config.data, findings)

    def vocabulary(self, train: Split[Labelled], config: SentimentConfig) -> SentimentVocabulary:
        return vocabularies.learnt(train)

    def converted(self, checkpoint: Checkpoint, config: SentimentConfig) -> SentimentVocabulary:
        return vocabularies.converted(checkpoint, checkpoint.has_head(self.head))

    def adapted(
        self, earlier: SentimentVocabulary, train: Split[Labelled], config: SentimentConfig
    ) -> SentimentVocabulary:
        return vocabularies.adapted(earlier, train)

    def completed(
        self, vocabulary: SentimentVocabulary, train: Split[Labelled], config: SentimentConfig
    ) -> SentimentVocabulary:
        if vocabulary.base:
            return vocabulary
        return vocabularies.with_tokens(vocabulary, train, config.model.words)

    def with_words(
        self, vocabulary: SentimentVocabulary, words: Sequence[str], config: SentimentConfig
    ) -> SentimentVocabulary:
        keys = map(folded, words)
        return replace(vocabulary, words=vocabulary.words.topped_up(keys, config.model.words))

    def check(
        self, split: Split[Labelled], vocabulary: SentimentVocabulary, findings: Findings
    ) -> None:
        for example in split:
            if (label := vocabulary.label_id(example.label)) < 0:
                findings.unknown_label(example.label, example.origin)
            elif 0 < vocabulary.counts[label] < 3:
                problem = f"the label {example.label!r} is too rare to learn; is it mistyped?"
                findings.warn(problem, example.origin)

    def learner(
        self, config: SentimentConfig, vocabulary: SentimentVocabulary
    ) -> Learner[Labelled]:
        if vocabulary.base:
            from seqwright.tasks.sentiment.pretrained import PretrainedLearner

            return PretrainedLearner(config, vocabulary, vocabulary.base)
        from seqwright.tasks.sentiment.learner import SentimentLearner

        return SentimentLearner(config, vocabulary)

    def predict(
        self, export: Export, texts: Sequence[str], config: SentimentConfig
    ) -> list[Verdict]:
        verdicts = []
        for text, row in zip(texts, export.rows("serving_default", text=list(texts)), strict=True):
            pairs = zip(row["labels"], row["scores"].tolist(), strict=True)
            scores = {label.decode(): round(score, 6) for label, score in pairs}
            verdicts.append(Verdict(text, row["label"].decode() or None, scores))
        return verdicts

    def attempt(
        self, export: Export, examples: Sequence[Labelled], config: SentimentConfig
    ) -> list[Verdict]:
        return self.predict(export, [example.text for example in examples], config)

    def baseline(self, evaluation: Scored) -> list[Verdict]:
        return scoring.tfidf_baseline(evaluation.train, evaluation.examples, evaluation.vocabulary)

    def metric_names(self, vocabulary: SentimentVocabulary) -> list[str]:
        return ["macro_f1", "accuracy", "ece"]

    def score(
        self, examples: Sequence[Labelled], predictions: Sequence[Verdict]
    ) -> dict[str, Metric]:
        return scoring.score(examples, predictions)

    def gist(self, prediction: Verdict) -> str:
        return prediction.label or ""

    def sections(self, evaluation: Scored) -> Iterable[Section]:
        return report.sections(evaluation)
