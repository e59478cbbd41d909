"""The picture of one answer: the nearest words."""

from collections.abc import Iterator

from seqwright.shared.report.blocks import Bars, Section
from seqwright.tasks.embeddings.predictor import EmbeddingsPredictor
from seqwright.tasks.embeddings.records import Neighbours


def explain(predictor: EmbeddingsPredictor, text: str, answer: Neighbours) -> Iterator[Section]:
    if answer.unknown:
        yield Section("No neighbours", f"The model has no vector for: {', '.join(answer.unknown)}.")
        return
    bars = Bars([(each.word, each.score) for each in answer.neighbours])
    yield Section(
        "Nearest words", "By cosine. You can add and subtract words with + and -.", [bars]
    )
