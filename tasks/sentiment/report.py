"""The classifier's part of the report."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqwright.shared.report.blocks import Cell, Chart, Heatmap, Line, Marked, Section, Span, Table
from seqwright.shared.report.sections import EXAMPLES_SHOWN
from seqwright.tasks.sentiment.scoring import Scored, confidence_bins, label_ids

LABELS_IN_MATRIX = 25
TOKENS_SHOWN = 120


def sections(evaluation: Scored) -> Iterator[Section]:
    labels, wanted, given = label_ids(evaluation.examples, evaluation.predictions)
    confidence = np.array([verdict.score for verdict in evaluation.predictions])
    yield _by_label(labels, wanted, given)
    yield _reliability(confidence, wanted == given)

    right = np.flatnonzero(wanted == given)
    if not evaluation.is_pretrained:  # a deep encoder's attention says little about its answer
        yield Section(
            "Attention over the words",
            "Texts that the model got right. The shading shows which words its sequence network "
            "drew on. That is only a hint, as a bag of n-grams also has a say.",
            [_texts(evaluation, right[:: max(1, len(right) // 6)][:6].tolist())],
        )
    wrong = sorted(np.flatnonzero(wanted != given).tolist(), key=lambda index: -confidence[index])
    yield Section(
        "Confident errors",
        "The errors that the model was surest of. Read them: often it is the label that is wrong.",
        [_texts(evaluation, wrong[:EXAMPLES_SHOWN])],
    )


def _by_label(labels: Sequence[str], wanted: np.ndarray, given: np.ndarray) -> Section:
    matrix = np.zeros((len(labels), len(labels)), int)
    np.add.at(matrix, (wanted, given), 1)
    hits, true, named = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    rates = 100 * hits / np.maximum([named, true, (named + true) / 2], 0.5)
    rows: list[list[Cell]] = [
        [label, int(true[index]), *rates[:, index].tolist()] for index, label in enumerate(labels)
    ]
    shown = np.sort(np.argsort(-true, kind="stable")[:LABELS_IN_MATRIX])
    names, counts = [labels[index] for index in shown], matrix[np.ix_(shown, shown)]
    shades = counts / np.maximum(true[shown], 1)[:, None]
    caption = "Confusion matrix: true labels down, the model's across"
    return Section(
        "By label",
        "Precision is the share of the texts given a label that deserve it. Recall is the share "
        "of those that deserve it which got it.",
        [
            Table(["Label", "Examples", "Precision", "Recall", "F1"], rows),
            Heatmap(caption, names, names, shades.tolist(), counts.astype(str).tolist()),
        ],
    )


def _reliability(confidence: np.ndarray, right: np.ndarray) -> Section:
    bins = confidence_bins(confidence)
    groups = [bins == each for each in np.unique(bins)]
    claimed, earned = ([100 * x[group].mean() for group in groups] for x in (confidence, right))
    rows: list[list[Cell]] = [
        [claim, earning, int(group.sum())]
        for claim, earning, group in zip(claimed, earned, groups, strict=True)
    ]
    ideal = [min(claimed), 100]
    lines = [Line("this model", claimed, earned, "o-"), Line("ideal", ideal, ideal, "--")]
    return Section(
        "Can the scores be trusted?",
        "Answers are grouped by their score. Where the model lies below the dashed line, it is "
        "surer than it should be. Groups of few examples stray by chance.",
        [
            Chart("score, percent", "right, percent", lines),
            Table(["Mean score", "Right", "Examples"], rows),
        ],
    )


def _texts(evaluation: Scored, indices: Sequence[int]) -> Table:
    explained = evaluation.export.rows(
        "explain", text=[evaluation.examples[i].text for i in indices]
    )
    rows: list[list[Cell]] = []
    for index, row in zip(indices, explained, strict=True):
        example, verdict = evaluation.examples[index], evaluation.predictions[index]
        heat = row["attention"] / max(row["attention"].max(), 1e-9)
        pairs = zip(row["tokens"], heat.tolist(), strict=True)
        spans = [Span(f"{token.decode()} ", "heat", heat=share) for token, share in pairs if token]
        text = Marked(spans[:TOKENS_SHOWN] + [Span("…")] * (len(spans) > TOKENS_SHOWN))
        rows.append([text, example.label, verdict.label or "", verdict.score, example.origin.brief])
    return Table(["Text", "Label", "Answer", "Score", "Where"], rows)
