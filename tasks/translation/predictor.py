"""From the export's outputs to answers."""

from collections.abc import Sequence
from typing import ClassVar

from seqwright.shared.contract import Predictor
from seqwright.shared.export.runtime import Export
from seqwright.tasks.translation.config import TranslationConfig, TranslationDecoding
from seqwright.tasks.translation.records import (
    Alternative,
    Sentence,
    Translated,
    TranslationVocabulary,
)


def translate(
    export: Export, texts: Sequence[str], decoding: TranslationDecoding
) -> list[Translated]:
    answers = []
    rows = export.rows("translate", text=list(texts), **decoding.model_dump())
    for text, row in zip(texts, rows, strict=True):
        distinct: dict[str, Alternative] = {}  # different pieces can spell the same text
        for output, score in zip(row["translation"], row["score"].tolist(), strict=True):
            distinct.setdefault(output, Alternative(output.decode(), round(score, 6)))
        best, *_ = ranked = list(distinct.values())
        n_best = ranked if decoding.n_best > 1 else []
        answers.append(
            Translated(text, best.translation, best.score, bool(row["truncated"][0]), n_best)
        )
    return answers


class TranslationPredictor(
    Predictor[TranslationConfig, Sentence, TranslationVocabulary, Translated]
):
    answer_type = Translated
    request_bounds: ClassVar = {"beam_width": (1, 16), "n_best": (1, 16), "length_limit": (0, 5)}

    def predict(self, texts: Sequence[str]) -> list[Translated]:
        return translate(self.export, texts, self.config.decoding)
