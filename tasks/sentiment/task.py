"""The `sentiment` task."""

from collections.abc import Iterator
from pathlib import Path

from seqwright.shared.contract import AutoStart, Reader, Task, WordVectorStart
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.sources import NamedSet
from seqwright.shared.data.split_names import Splits
from seqwright.tasks.sentiment import report
from seqwright.tasks.sentiment.audit import find_suspects
from seqwright.tasks.sentiment.builder import SentimentBuilder, SentimentHead, add_words, trial_loss
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.distiller import SentimentDistiller
from seqwright.tasks.sentiment.explain import explain
from seqwright.tasks.sentiment.predictor import OnnxClassifier, SentimentPredictor
from seqwright.tasks.sentiment.reading import read_labelled
from seqwright.tasks.sentiment.records import Labelled
from seqwright.tasks.sentiment.review import SentimentReviewer
from seqwright.tasks.sentiment.scoring import SentimentScorer

_TREES = {split: f"trees/{split}.txt" for split in ("train", "dev", "test")}
_SST_HOME = "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip"
NAMED_SETS = {
    "sample": NamedSet(Path(__file__).parent, {"train": "sample.csv"}),
    "sst": NamedSet("sst", _TREES, _SST_HOME, settings={"tree_labels": "two"}),
    "sst5": NamedSet("sst", _TREES, _SST_HOME),
    "uci_sentiment": NamedSet("uci_sentiment", {"train": "."}, "https://doi.org/10.24432/C57604"),
}


class SentimentReader(Reader[SentimentConfig, Labelled]):
    example_type = Labelled
    named_sets = NAMED_SETS
    length_unit = "words"

    def locate(self, path: Path, config: SentimentConfig, findings: Findings) -> Splits:
        if config.data.format == "folders" and path.is_dir():  # a label may be called "test"
            return {"train": [path]}
        return super().locate(path, config, findings)

    def read(
        self, source: Source, config: SentimentConfig, findings: Findings
    ) -> Iterator[Labelled]:
        return read_labelled(source, config.data, findings)


task = Task(
    name="sentiment",
    summary="Gives a text one or several of your labels, with calibrated scores.",
    folder=Path(__file__).parent,
    example_input="Slow delivery, but the kettle is lovely.",
    config_type=SentimentConfig,
    reader=SentimentReader(),
    builder=SentimentBuilder(),
    predictor=SentimentPredictor,
    onnx_predictor=OnnxClassifier,
    scorer=SentimentScorer(),
    report=report.sections,
    explain=explain,
    reviewer=SentimentReviewer(),
    distiller=SentimentDistiller(),
    heads=[SentimentHead()],
    auto_start=AutoStart("sentence", passes=2, usual_minutes=10, trial=trial_loss),
    audit=find_suspects,
    word_vectors=WordVectorStart("word_size", add_words),
)
