"""The picture of one answer: the text with its entities highlighted."""

from collections.abc import Iterator

from seqwright.shared.report.blocks import Cell, Highlight, HighlightedText, ReportTable, Section
from seqwright.tasks.ner.predictor import NerPredictor
from seqwright.tasks.ner.records import TaggedAnswer

ENTITIES_LISTED = 50


def explain(predictor: NerPredictor, text: str, answer: TaggedAnswer) -> Iterator[Section]:
    parts, position, labels = [], 0, predictor.vocabulary.tag_set.labels
    for entity in answer.entities:
        colour = labels.index(entity.label) if entity.label in labels else len(labels)
        parts.append(Highlight(text[position : entity.start]))
        parts.append(Highlight(entity.text, "label", entity.label, colour=colour))
        position = entity.end
    marked = HighlightedText([*parts, Highlight(text[position:])])
    if not answer.entities:
        yield Section("No entities", "", [marked])
        return
    rows: list[list[Cell]] = [[e.text, e.label, e.score] for e in answer.entities[:ENTITIES_LISTED]]
    table = ReportTable(["Text", "Label", "Score"], rows, len(answer.entities))
    yield Section("Tags" if predictor.vocabulary.tag_set.plain else "Entities", "", [marked, table])
