"""The translator's part of the report."""

from collections.abc import Iterator, Sequence
from random import Random
from statistics import fmean

import numpy as np

from seqwright.shared.export.runtime import Export
from seqwright.shared.report.blocks import (
    Cell,
    Chart,
    Heatmap,
    Line,
    ReportTable,
    Section,
    shortened,
)
from seqwright.shared.report.sections import EXAMPLES_SHOWN
from seqwright.tasks.translation.explain import ATTENTION_TEXT, ATTENTION_TITLE, attention
from seqwright.tasks.translation.literals import find_literals
from seqwright.tasks.translation.predictor import translate
from seqwright.tasks.translation.records import MAX_LENGTH, Sentence
from seqwright.tasks.translation.scoring import Scored, score

BEAM_WIDTHS = (1, 2, 5, 10)
SENTENCES_FOR_WIDTHS = 500
SENTENCES_IF_PRETRAINED = 100
ATTENTION_MAPS = 3
TOLERANCE = 1e-4


def sections(evaluation: Scored) -> Iterator[Section]:
    yield from _warnings(evaluation)
    yield _search_errors(evaluation)
    yield _by_width(evaluation)
    yield Section(ATTENTION_TITLE, ATTENTION_TEXT, _attention_maps(evaluation))
    yield _worst(evaluation)


def reference_scores(
    export: Export, examples: Sequence[Sentence], length_penalty: float
) -> np.ndarray:
    """The beam score of each example's best reference; NaN for a source of several sentences,
    or with literals."""
    pairs = [
        (index, example.text, reference)
        for index, example in enumerate(examples)
        for reference in example.references
        if max(len(example.text), len(reference)) <= MAX_LENGTH and not find_literals(example.text)
    ]
    best = np.full(len(examples), np.nan)
    for start in range(0, len(pairs), 64):  # each has logits for every piece at every position
        indices, texts, references = map(list, zip(*pairs[start : start + 64], strict=True))
        rows = export.rows(
            "score", text=texts, translation=references, length_penalty=length_penalty
        )
        for index, row in zip(indices, rows, strict=True):
            if row["sentences"] == 1:
                best[index] = np.fmax(best[index], row["score"])
    return best


def _warnings(evaluation: Scored) -> Iterator[Section]:
    if doubted := [answer for answer in evaluation.predictions if answer.warnings]:
        rows: list[list[Cell]] = [
            [shortened(answer.text), shortened(answer.translation), "; ".join(answer.warnings)]
            for answer in doubted[:EXAMPLES_SHOWN]
        ]
        yield Section(
            "Answers with warnings",
            f"{len(doubted):,} of {len(evaluation.predictions):,} translations failed a check "
            "against their source. Every answer gets the same checks.",
            [ReportTable(["Source", "Answer", "Warning"], rows, len(doubted))],
        )


def _search_errors(evaluation: Scored) -> Section:
    pairs = zip(evaluation.examples, evaluation.predictions, strict=True)
    wrong = [(e, answer) for e, answer in pairs if answer.translation not in e.references]
    penalty = evaluation.config.decoding.length_penalty
    gold = reference_scores(evaluation.export, [example for example, _ in wrong], penalty)
    gaps = gold - np.array([answer.score for _, answer in wrong])
    causes = {
        "Search: the model prefers a reference, so a wider beam could mend it": gaps > TOLERANCE,
        "Model: it prefers its own answer, so only a better model can": gaps <= TOLERANCE,
    }
    judged = int(np.sum(~np.isnan(gaps)))
    shares: list[list[Cell]] = [
        [cause, int(holds.sum()), 100 * float(holds.sum()) / max(judged, 1)]
        for cause, holds in causes.items()
    ]
    missed: list[list[Cell]] = [
        [wrong[i][0].text, wrong[i][0].gold_text(), gold[i], str(wrong[i][1]), wrong[i][1].score]
        for i in np.argsort(-gaps)[:5]
        if gaps[i] > TOLERANCE
    ]
    tables = [ReportTable(["Cause", "Outputs", "Percent"], shares)]
    if missed:
        header = ["Missed by the search", "Reference", "Score", "Answer", "Score"]
        tables.append(ReportTable(header, missed))
    return Section(
        "Search or model?",
        f"{len(wrong):,} of {len(evaluation.examples):,} outputs differ from every reference, "
        "though many such are good translations. The model scored the references of those that "
        f"are one plain sentence ({judged:,}) as the search scores its own outputs: "
        f"log-probability over length to the power {penalty:g}.",
        tables,
    )


def _by_width(evaluation: Scored) -> Section:
    count, decoding = len(evaluation.examples), evaluation.config.decoding
    limit = SENTENCES_IF_PRETRAINED if evaluation.is_pretrained else SENTENCES_FOR_WIDTHS
    chosen = Random(0).sample(range(count), min(count, limit))
    examples = [evaluation.examples[index] for index in chosen]
    used = max(decoding.beam_width, decoding.n_best)
    widths, bleus = sorted({*BEAM_WIDTHS, used}), []
    rows: list[list[Cell]] = []
    for width in widths:
        answers = [evaluation.predictions[index] for index in chosen]
        if width != used:
            settings = decoding.model_copy(update={"beam_width": width, "n_best": 1})
            answers = translate(
                evaluation.export, [e.text for e in examples], settings, evaluation.vocabulary
            )
        metrics = score(examples, answers)
        bleus.append(metrics["bleu"].value)
        rows.append([width, bleus[-1], metrics["chrf"].value, fmean(a.score for a in answers)])
    return Section(
        "By beam width",
        f"{len(examples):,} of the sentences, translated with each width; the other scores here "
        f"are for {used}. Choose a width on the development split, and not by this table.",
        [
            Chart("beam width", "bleu", [Line("", widths, bleus, "o-")]),
            ReportTable(["Width", "bleu", "chrf", "Mean score"], rows),
        ],
    )


def _attention_maps(evaluation: Scored) -> list[Heatmap]:
    short = [a for a in evaluation.predictions if max(len(a.text), len(a.translation)) <= 100]
    shown = sorted(short, key=lambda answer: abs(len(answer.text) - 45))[:ATTENTION_MAPS]
    return [each for answer in shown if (each := attention(evaluation.export, answer))]


def _worst(evaluation: Scored) -> Section:
    examples, answers = evaluation.examples, evaluation.predictions
    chrf = score(examples, answers)["chrf"]
    each = [chrf.subset([index]).value for index in range(len(examples))]
    rows: list[list[Cell]] = [
        [*map(shortened, (examples[i].text, examples[i].gold_text(), str(answers[i]))), each[i]]
        for i in np.argsort(each, kind="stable")[:EXAMPLES_SHOWN]
    ]
    return Section(
        "Worst sentences",
        "Those with the lowest chrF. Read them: some references are loose, or misaligned. The "
        f"length limit stopped {sum(answer.truncated for answer in answers):,} of all outputs.",
        [ReportTable(["Source", "Reference", "Answer", "chrf"], rows, len(examples))],
    )
