"""From the export's outputs to answers."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from seqwright.shared.contract import Predictor
from seqwright.tasks.embeddings.config import EmbeddingsConfig
from seqwright.tasks.embeddings.records import (
    EmbeddingsVocabulary,
    Item,
    ItemResult,
    Neighbour,
    Neighbours,
)
from seqwright.tasks.embeddings.scoring import evaluator_for


class EmbeddingsPredictor(Predictor[EmbeddingsConfig, Item, EmbeddingsVocabulary, ItemResult]):
    answer_type = Neighbours
    input_columns = ("word", "words", "query", "term", "text")
    request_bounds: ClassVar = {"neighbours": (1, 100), "count": (1, 100)}

    def predict(self, texts: Sequence[str]) -> list[Neighbours]:
        count, among = self.config.decoding.neighbours, len(self.vocabulary.words)
        rows = self.export.rows("nearest", text=list(texts), count=count, among=among)
        answers = []
        for text, row in zip(texts, rows, strict=True):
            found = zip(row["neighbours"], row["scores"].tolist(), strict=True)
            nearest = [Neighbour(word.decode(), round(score, 6)) for word, score in found if word]
            answers.append(Neighbours(text, nearest, [w.decode() for w in row["unknown"] if w]))
        return answers

    def predict_examples(self, examples: Sequence[Item]) -> list[ItemResult]:
        return evaluator_for(
            self.export, self.vocabulary, self.config.decoding.scored_words
        ).evaluate(examples)

    def export_test_inputs(self, examples: Sequence[Item]) -> Mapping[str, Any]:
        words = [word for item in examples for word in item.text.split()[1:2]]
        return {"text": [*words, "", "the", "king - man + woman", "Zoë 🙂 東京"]}

    def example_inputs(self, examples: Sequence[Item]) -> list[str]:
        return [word for word in self.vocabulary.words.entries if len(word) > 4][10:40:10]
