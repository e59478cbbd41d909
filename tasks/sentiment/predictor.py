"""From the export's outputs to answers."""

from collections.abc import Sequence

from seqwright.shared.contract import Predictor
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.records import Labelled, SentimentVocabulary, Verdict


class SentimentPredictor(Predictor[SentimentConfig, Labelled, SentimentVocabulary, Verdict]):
    answer_type = Verdict

    def predict(self, texts: Sequence[str]) -> list[Verdict]:
        verdicts = []
        for text, row in zip(
            texts, self.export.rows("serving_default", text=list(texts)), strict=True
        ):
            pairs = zip(row["labels"], row["scores"].tolist(), strict=True)
            scores = {label.decode(): round(score, 6) for label, score in pairs}
            verdicts.append(Verdict(text, row["label"].decode() or None, scores))
        return verdicts
