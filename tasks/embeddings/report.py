"""The word vectors' part of the report."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from seqwright.shared.data.vocabulary import RESERVED
from seqwright.shared.report.blocks import Cell, ReportTable, ScatterPlot, Section
from seqwright.shared.report.sections import EXAMPLES_SHOWN
from seqwright.tasks.embeddings.records import Bias
from seqwright.tasks.embeddings.scoring import Scored, normalised, score

WORDS_SHOWN, WORDS_MAPPED = 15, 400


def sections(evaluation: Scored) -> Iterator[Section]:
    if evaluation.vocabulary.bias:
        yield _bias(evaluation.vocabulary.bias)
    if any(item.section for item in evaluation.examples):
        yield _by_section(evaluation)
    yield _neighbours(evaluation)
    yield _map(evaluation)
    pairs = zip(evaluation.examples, evaluation.predictions, strict=True)
    if wrong := [(item, result) for item, result in pairs if result.word and not result.value]:
        rows: list[list[Cell]] = [
            ["{1} - {0} + {2}".format(*item.text.split()), item.gold_text(), result.word]
            for item, result in wrong[:: -(-len(wrong) // EXAMPLES_SHOWN)]
        ]
        text = "An even sample. The three words of a question are never its answer."
        yield Section(
            "Wrong analogies", text, [ReportTable(["Question", "Expected", "Answer"], rows)]
        )


def bias_summary(bias: Bias) -> ReportTable:
    projections = [100 * float(np.mean(np.abs(side))) for side in (bias.before, bias.after)]
    rows: list[list[Cell]] = [
        [f"Mean lean of {len(bias.words):,} words", *projections],
        ["Neighbours from the same side, percent", *bias.clustering],
    ]
    return ReportTable(["Bias", "Before", "After"], rows)


def _bias(bias: Bias) -> Section:
    order = np.argsort(bias.before)[::-1].tolist()
    rows: list[list[Cell]] = [
        [bias.words[i], 100 * bias.before[i], 100 * bias.after[i]]
        for i in dict.fromkeys(order[:8] + order[-8:])
    ]
    return Section(
        "Bias, before and after",
        f"A word's lean is its cosine, times 100, with the direction from {bias.sides[1]} to "
        f"{bias.sides[0]}. Debiasing sets it to 0, which hides the bias more than it removes it: "
        "while the words that leant furthest each way have more neighbours from their own side "
        "than the 50% of chance, a model can recover it (Gonen and Goldberg 2019). Any other "
        "bias stays as it was.",
        [bias_summary(bias), ReportTable(["Word", "Lean before", "After"], rows)],
    )


def _by_section(evaluation: Scored) -> Section:
    members = defaultdict(list)
    for item, result in zip(evaluation.examples, evaluation.predictions, strict=True):
        if item.section:
            members[item.section, item.kind].append((item, result))
    rows: list[list[Cell]] = []
    for (name, kind), pairs in members.items():
        metrics = score(*zip(*pairs, strict=True))
        rows.append([name, kind, len(pairs), metrics["coverage"].value, metrics[kind].value])
    return Section(
        "By section",
        "Only the covered questions are scored, so a section with few of them says little.",
        [ReportTable(["Section", "Kind", "Questions", "Covered, percent", "Score"], rows)],
    )


def _neighbours(evaluation: Scored) -> Section:
    vocabulary = evaluation.vocabulary
    ranks = np.geomspace(min(10, len(vocabulary.counts)), len(vocabulary.counts), WORDS_SHOWN)
    chosen = np.unique(ranks.astype(int) - 1).tolist()
    words = [vocabulary.words.entries[rank] for rank in chosen]
    answers = evaluation.export.rows("nearest", text=words, count=8, among=len(vocabulary.words))
    rows: list[list[Cell]] = [
        [word, vocabulary.counts[rank], b", ".join(filter(None, row["neighbours"])).decode()]
        for word, rank, row in zip(words, chosen, answers, strict=True)
    ]
    return Section(
        "Neighbours",
        "Words from common to rare, with those whose vectors are nearest. Near words are used "
        "alike, which opposites are too. Vectors grow unreliable as words grow rare.",
        [ReportTable(["Word", "Occurrences", "Nearest"], rows)],
    )


def _map(evaluation: Scored) -> Section:
    from sklearn.manifold import TSNE

    vocabulary = evaluation.vocabulary
    spare = max(0, len(vocabulary.counts) - WORDS_MAPPED)
    words = vocabulary.words.entries[min(vocabulary.first_content_word - RESERVED, spare) :]
    words = words[:WORDS_MAPPED]
    units = normalised(evaluation.export.call("vectors", text=words)["vector"])
    layout = TSNE(perplexity=min(15, len(words) / 4), init="random", random_state=0, max_iter=500)
    coordinates = layout.fit_transform(units).tolist() if words[1:] else [[0, 0]]
    return Section(
        "Map",
        f"{len(words)} common words, laid out by t-SNE. Words that stand together are alike, but "
        "the distance between two groups means nothing.",
        [ScatterPlot(words, coordinates)],
    )
