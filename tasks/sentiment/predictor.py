"""From the export's outputs to answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seqwright.shared.contract import Predictor
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.records import Classification, Labelled, SentimentVocabulary


class SentimentPredictor(Predictor[SentimentConfig, Labelled, SentimentVocabulary, Classification]):
    answer_type = Classification

    def predict(self, texts: Sequence[str]) -> list[Classification]:
        answers, target = [], self.config.decoding.target_precision
        rows = self.export.rows("serving_default", text=list(texts))
        for text, row in zip(texts, rows, strict=True):
            chosen = row["chosen"] if self.vocabulary.multi_label else row["labels"] == row["label"]
            answer = self.vocabulary.answer(text, row["scores"], np.asarray(chosen))
            if (
                target
            ):  # an export of 0.1.0 has no `precision`, for which the score is a lower bound
                answer = replace(
                    answer, needs_review=bool(row.get("precision", answer.score) < target)
                )
            answers.append(answer)
        return answers
