"""The classifier's part of the report."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqwright.shared.report.blocks import (
    Cell,
    Chart,
    Heatmap,
    Highlight,
    HighlightedText,
    Line,
    ReportTable,
    Section,
)
from seqwright.shared.report.sections import EXAMPLES_SHOWN
from seqwright.tasks.sentiment.records import joined_labels
from seqwright.tasks.sentiment.scoring import Scored, confidence_bins, indicators

LABELS_IN_MATRIX, LABELS_SHOWN, PAIRS_SHOWN = 12, 40, 10
TOKENS_SHOWN = 120
COVERAGES = (100, 90, 80, 70, 60, 50, 25)


def sections(evaluation: Scored) -> Iterator[Section]:
    labels, gold, predicted = indicators(evaluation.examples, evaluation.predictions)
    confidence = np.array([answer.score for answer in evaluation.predictions])
    is_right = np.all(gold == predicted, axis=1)
    yield _by_label(
        labels, gold.astype(int), predicted.astype(int), evaluation.vocabulary.multi_label
    )
    yield _coverage(evaluation, confidence, is_right)
    yield _reliability(confidence, is_right)

    right = np.flatnonzero(is_right)
    if not evaluation.is_pretrained:  # a deep encoder's attention says little about its answer
        yield Section(
            "Attention over the words",
            "Texts that the model got right. The shading shows which words its sequence network "
            "drew on. That is only a hint, as a bag of n-grams also has a say.",
            [_texts(evaluation, right[:: max(1, len(right) // 6)][:6].tolist())],
        )
    wrong = sorted(np.flatnonzero(~is_right).tolist(), key=lambda index: -confidence[index])
    yield Section(
        "Confident errors",
        "The errors that the model was surest of. Read them: often it is the label that is wrong.",
        [_texts(evaluation, wrong[:EXAMPLES_SHOWN], len(wrong))],
    )


def _by_label(
    labels: Sequence[str], gold: np.ndarray, predicted: np.ndarray, multi_label: bool
) -> Section:
    hits, support, given = (x.sum(axis=0) for x in (gold * predicted, gold, predicted))
    precision, recall, f1 = 100 * hits / np.maximum([given, support, (given + support) / 2], 0.5)
    rows: list[list[Cell]] = [
        [labels[i], int(support[i]), precision[i], recall[i], f1[i]]
        for i in np.lexsort((-support, f1))[:LABELS_SHOWN]
    ]
    confusions = (gold > predicted).T.astype(int) @ (predicted > gold)  # [missed, given instead]
    commonest = np.argsort(-confusions, axis=None, kind="stable")[:PAIRS_SHOWN]
    pairs: list[list[Cell]] = [
        [labels[missed], labels[instead], int(confusions[missed, instead])]
        for missed, instead in zip(*np.unravel_index(commonest, confusions.shape), strict=True)
        if confusions[missed, instead]
    ]
    blocks: list[ReportTable | Heatmap] = [
        ReportTable(["Label", "Examples", "Precision", "Recall", "F1"], rows, len(labels)),
        ReportTable(
            ["True label", "Mistaken for", "Times"], pairs, int(np.count_nonzero(confusions))
        ),
    ]
    if len(labels) <= LABELS_IN_MATRIX and not multi_label:
        counts = gold.T @ predicted
        shades = counts / np.maximum(support, 1)[:, None]
        caption = "Confusion matrix: true labels down, the model's across"
        blocks.append(
            Heatmap(caption, labels, labels, shades.tolist(), counts.astype(str).tolist())
        )
    return Section(
        "By label",
        "The worst labels come first, and then the pairs that are most often confused. Precision "
        "is the share of the texts given a label that deserve it. Recall is the share of those "
        "that deserve it which got it.",
        blocks,
    )


def _coverage(evaluation: Scored, confidence: np.ndarray, is_right: np.ndarray) -> Section:
    rows: list[list[Cell]] = []
    for threshold in dict.fromkeys(
        np.percentile(confidence, 100 - np.array(COVERAGES), method="lower")
    ):
        kept = confidence >= threshold
        rows.append(
            [f"a score of {threshold:.3f} or more", 100 * kept.mean(), 100 * is_right[kept].mean()]
        )
    text = (
        "If people check the least sure answers, the others are more often right. Coverage is the "
        "share of the texts that need no check, and precision is the share of those that are right."
    )
    if target := evaluation.config.decoding.target_precision:
        kept = np.array([not answer.needs_review for answer in evaluation.predictions])
        precision: Cell = 100 * is_right[kept].mean() if kept.any() else ""
        rows.insert(0, [f"no needs_review, at target {target:g}", 100 * kept.mean(), precision])
    else:
        text += " With --set target_precision=0.95, each answer says whether it needs_review."
    return Section(
        "Precision against coverage",
        text,
        [ReportTable(["Answers with", "Coverage", "Precision"], rows)],
    )


def _reliability(confidence: np.ndarray, is_right: np.ndarray) -> Section:
    bins = confidence_bins(confidence)
    groups = [bins == each for each in np.unique(bins)]
    scores, accuracies = (
        [100 * x[group].mean() for group in groups] for x in (confidence, is_right)
    )
    rows: list[list[Cell]] = [
        [score, accuracy, int(group.sum())]
        for score, accuracy, group in zip(scores, accuracies, groups, strict=True)
    ]
    ideal = [min(scores), 100]
    lines = [Line("this model", scores, accuracies, "o-"), Line("ideal", ideal, ideal, "--")]
    return Section(
        "Can the scores be trusted?",
        "Answers are grouped by their score. Where the model lies below the dashed line, it is "
        "surer than it should be. Groups of few examples stray by chance.",
        [
            Chart("score, percent", "right, percent", lines),
            ReportTable(["Mean score", "Right", "Examples"], rows),
        ],
    )


def _texts(evaluation: Scored, indices: Sequence[int], total: int = 0) -> ReportTable:
    shown = _with_attention(evaluation, [evaluation.examples[i].text for i in indices])
    rows: list[list[Cell]] = []
    for index, spans in zip(indices, shown, strict=True):
        example, answer = evaluation.examples[index], evaluation.predictions[index]
        text = HighlightedText(
            spans[:TOKENS_SHOWN] + ([Highlight("…")] if spans[TOKENS_SHOWN:] else [])
        )
        chosen = joined_labels(answer.chosen)
        rows.append([text, example.label, chosen, answer.score, example.origin.brief])
    return ReportTable(["Text", "Label", "Answer", "Score", "Where"], rows, total)


def _with_attention(evaluation: Scored, texts: list[str]) -> Iterator[list[Highlight]]:
    """Each text's tokens. Only the network that is trained from scratch has attention to show."""
    if evaluation.is_pretrained:
        yield from ([Highlight(f"{word} ") for word in text.split()] for text in texts)
        return
    for row in evaluation.export.rows("explain", text=texts):
        heat = row["attention"] / max(row["attention"].max(), 1e-9)
        pairs = zip(row["tokens"], heat.tolist(), strict=True)
        yield [Highlight(f"{token.decode()} ", "heat", heat=x) for token, x in pairs if token]
