"""The picture of one answer: the translation, its alternatives and its alignment."""

from collections.abc import Iterator

from seqwright.shared.export.runtime import Export
from seqwright.shared.report.blocks import (
    Cell,
    Heatmap,
    Highlight,
    HighlightedText,
    ReportTable,
    Section,
)
from seqwright.tasks.translation.literals import find_literals
from seqwright.tasks.translation.predictor import TranslationPredictor, translate
from seqwright.tasks.translation.records import Translated

ALTERNATIVES = 4
MAX_CHARACTERS = 300
"""A longer text gets only its translation."""
ATTENTION_TITLE = "Where the model looked"
ATTENTION_TEXT = (
    "Each row is a piece that the model wrote, and its shading is the attention that it paid "
    "to each piece of the source meanwhile: in a transformer, the mean of the last layer's "
    "heads. ▁ starts a word. A model without attention has the same shading in every row."
)


def explain(predictor: TranslationPredictor, text: str, answer: Translated) -> Iterator[Section]:
    doubts = ["the length limit cut it off"] if answer.truncated else []
    doubts += answer.warnings
    note = f"Check it: {'; '.join(doubts)}." if doubts else ""
    yield Section("Translation", note, [HighlightedText([Highlight(answer.translation)])])
    if answer.from_memory or not text.strip() or len(text) > MAX_CHARACTERS:
        return
    wider = predictor.config.decoding.model_copy(update={"n_best": ALTERNATIVES})
    ranked = (
        answer.n_best or translate(predictor.export, [text], wider, predictor.vocabulary)[0].n_best
    )
    rows: list[list[Cell]] = [
        [each.translation, each.score] for each in ranked if each.translation != answer.translation
    ]
    note = f"The translation above scores {answer.score:.2f}, and higher is better."
    yield Section("Alternatives", note, [ReportTable(["Translation", "Score"], rows)])
    if alignment := attention(predictor.export, answer):
        yield Section(ATTENTION_TITLE, ATTENTION_TEXT, [alignment])


def attention(export: Export, answer: Translated) -> Heatmap | None:
    """None for a text of several sentences or with literals, which is not read as it stands."""
    if find_literals(answer.text):
        return None
    (row,) = export.rows(
        "score", text=[answer.text], translation=[answer.translation], length_penalty=1.0
    )
    source, target = (
        [piece.decode() for piece in row[side] if piece]
        for side in ("source_pieces", "target_pieces")
    )
    weights = row["attention"][: len(target), : len(source)].tolist()
    return Heatmap(answer.text, target, source, weights) if row["sentences"] == 1 else None
