"""The tagger's part of the report."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from seqwright.shared.report import blocks
from seqwright.shared.report.blocks import Cell, HighlightedText, ReportTable, Section
from seqwright.shared.report.sections import EXAMPLES_SHOWN
from seqwright.tasks.ner.records import TaggedAnswer, TaggedExample
from seqwright.tasks.ner.scoring import Scored, errors
from seqwright.tasks.ner.tags import Span

Pairs = Sequence[tuple[TaggedExample, TaggedAnswer]]


def sections(evaluation: Scored) -> Iterator[Section]:
    pairs = [
        (e, e.annotated_part(t))
        for e, t in zip(evaluation.examples, evaluation.predictions, strict=True)
    ]
    plain = pairs[0][0].plain
    units = "words" if plain else "entities"
    yield Section(
        "By label",
        f"The worst labels come first. Precision is the share of the {units} given a label that "
        "deserve it. Recall is the share of those that deserve it which got it.",
        [_scores_by("Label", pairs, lambda text, span: span.label), _confusions(pairs)],
    )

    known = {
        example.text[a:b].casefold() for example in evaluation.train for a, b, _ in example.spans
    }
    yield Section(
        "Seen and unseen",
        f"A model can simply remember the {units} of its training data. The unseen ones show how "
        "it will do on text about new subjects.",
        [
            _scores_by(
                units.capitalize(),
                pairs,
                lambda text, span: (
                    "seen" if text[span.start : span.end].casefold() in known else "unseen"
                ),
            )
        ],
    )

    mistakes = [list(errors(example.spans, tagging.spans)) for example, tagging in pairs]
    if not plain:
        kinds = Counter(kind for found in mistakes for kind in found)
        rows: list[Sequence[Cell]] = [*kinds.most_common()]
        text = "Errors of boundary are often a matter of convention; errors of label are not."
        yield Section("Kinds of error", text, [ReportTable(["Error", "Count"], rows)])

    worst = sorted(range(len(pairs)), key=lambda index: -len(mistakes[index]))[:EXAMPLES_SHOWN]
    shown = [
        [_marked(e.text, e.spans, t.spans, plain), _marked(e.text, t.spans, e.spans, plain)]
        for e, t in (pairs[index] for index in worst if mistakes[index])
    ]
    text = "The examples with the most errors. Red marks where the two sides disagree."
    yield Section(
        "Worst examples",
        text,
        [ReportTable(["Expected", "Found"], shown, sum(map(bool, mistakes)))],
    )


def _scores_by(title: str, pairs: Pairs, group: Callable[[str, Span], str]) -> ReportTable:
    correct, gold, predicted = Counter[str](), Counter[str](), Counter[str]()
    for example, tagging in pairs:
        gold.update(group(example.text, span) for span in example.spans)
        predicted.update(group(example.text, span) for span in tagging.spans)
        correct.update(group(example.text, span) for span in {*example.spans} & {*tagging.spans})
    total = gold + predicted
    rows: list[Sequence[Cell]] = [
        (
            name,
            gold[name],
            100 * correct[name] / max(predicted[name], 1),
            100 * correct[name] / max(gold[name], 1),
            200 * correct[name] / total[name],
        )
        for name in sorted(total, key=lambda name: (correct[name] / total[name], name))
    ]
    return ReportTable([title, "In the data", "Precision", "Recall", "F1"], rows)


def _confusions(pairs: Pairs) -> ReportTable:
    """The most frequent label confusions, among spans with correct boundaries."""
    counts = Counter[tuple[str, str]]()
    for example, tagging in pairs:
        found = {span[:2]: span.label for span in tagging.spans}
        counts.update(
            (s.label, found[s[:2]]) for s in example.spans if found.get(s[:2], s.label) != s.label
        )
    rows: list[Sequence[Cell]] = [(*pair, count) for pair, count in counts.most_common(10)]
    return ReportTable(["True label", "Mistaken for", "Times"], rows, len(counts))


def _marked(
    text: str, spans: Sequence[Span], others: Sequence[Span], plain: bool
) -> HighlightedText:
    """The text around the first disagreement, with `spans` highlighted."""
    agreed = {*spans} & {*others}
    position = max(0, min({*spans, *others} - agreed).start - 200)
    limit, parts = position + 600, [blocks.Highlight("… " if position else "")]
    for span in spans:
        if position <= span.start < limit and not (plain and span in agreed):
            parts.append(blocks.Highlight(text[position : span.start]))
            covered = text[span.start : span.end]
            parts.append(blocks.Highlight(covered, "good" if span in agreed else "bad", span.label))
            position = span.end
    ellipsis = " …" if len(text) > limit else ""
    return HighlightedText([*parts, blocks.Highlight(text[position:limit] + ellipsis)])
