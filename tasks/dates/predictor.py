"""From the export's outputs to answers."""

from collections.abc import Sequence
from typing import ClassVar

from seqwright.shared.contract import Predictor
from seqwright.tasks.dates.config import DatesConfig
from seqwright.tasks.dates.records import DatesVocabulary, ParsedDate, WrittenDate


class DatesPredictor(Predictor[DatesConfig, WrittenDate, DatesVocabulary, ParsedDate]):
    answer_type = ParsedDate
    request_bounds: ClassVar = {"beam_width": (1, 16)}

    def predict(self, texts: Sequence[str]) -> list[ParsedDate]:
        rows = self.export.rows("translate", text=list(texts), **self.config.decoding.model_dump())
        return [
            ParsedDate(
                text,
                row["date"].decode() or None,
                round(float(row["score"]), 6),
                [date.decode() for date in row["alternatives"] if date],
                row["reason"].decode() or None,
            )
            for text, row in zip(texts, rows, strict=True)
        ]
