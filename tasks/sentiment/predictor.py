"""From the export's outputs to answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seqwright.shared.contract import Predictor
from seqwright.shared.export.runtime import Outputs
from seqwright.shared.onnx.runtime import OnnxExport
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.records import Classification, Labelled, SentimentVocabulary


class SentimentPredictor(Predictor[SentimentConfig, Labelled, SentimentVocabulary, Classification]):
    answer_type = Classification

    def predict(self, texts: Sequence[str]) -> list[Classification]:
        answers, target = [], self.config.decoding.target_precision
        rows = self.export.rows("serving_default", text=list(texts))
        vocabulary = self._as_exported(rows[0]) if rows else self.vocabulary
        for text, row in zip(texts, rows, strict=True):
            chosen = row["chosen"] if vocabulary.multi_label else row["labels"] == row["label"]
            answer = vocabulary.answer(text, row["scores"], np.asarray(chosen))
            if target:  # where an export has no `precision`, the score is a lower bound of it
                precision = row.get("precision", answer.score)
                answer = replace(answer, needs_review=bool(precision < target))
            answers.append(answer)
        return answers

    def _as_exported(self, row: Outputs) -> SentimentVocabulary:
        """A version that was copied in from a later training may have other labels."""
        labels = tuple(label.decode() for label in row["labels"])
        return replace(self.vocabulary, labels=labels, multi_label="chosen" in row)


class OnnxClassifier(SentimentPredictor):
    export: OnnxExport

    def predict(self, texts: Sequence[str]) -> list[Classification]:
        answers = self.export.model.predict(texts, self.config.decoding.target_precision)
        return [Classification(**fields) for fields in answers]
