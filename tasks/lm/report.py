"""The language model's part of the report."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from seqwright.shared.data.examples import chunks
from seqwright.shared.report.blocks import (
    Cell,
    Chart,
    Highlight,
    HighlightedText,
    Line,
    ReportTable,
    Section,
    shortened,
)
from seqwright.tasks.lm.records import NEWLINE
from seqwright.tasks.lm.scoring import Scored

TEMPERATURES = (0.5, 0.8, 1.0, 1.3)
COPY_NGRAM = 20
"""A character n-gram of this length counts as copied if it occurs in the training text."""
MAX_DISTANCE = 64


def sections(evaluation: Scored) -> Iterator[Section]:
    yield _samples(evaluation)
    yield _surprisal(evaluation)
    if not evaluation.is_pretrained:
        yield _gradients(evaluation)
    pairs = zip(evaluation.examples, evaluation.predictions, strict=True)
    worst = sorted(pairs, key=lambda pair: -pair[1].nats / max(pair[1].tokens, 1))[:5]
    rows: list[list[Cell]] = [[shortened(p.text, 200), str(s), p.origin.brief] for p, s in worst]
    text = "What the model found hardest: often new names, another style, or dirt in the data."
    yield Section("Worst examples", text, [ReportTable(["Text", "Loss", "Where"], rows)])


def copied_percentages(evaluation: Scored, groups: Sequence[Sequence[str]]) -> list[float]:
    """For each group of texts, the percentage of its items or characters copied from training."""
    if evaluation.vocabulary.is_list:
        items = {text for group in groups for text in group}
        known = {passage.text for passage in evaluation.train if passage.text in items}
        return [100 * sum(text in known for text in group) / len(group) for group in groups]

    texts = [" ".join(" ".join(group).split()) for group in groups]
    grams = {text[i : i + COPY_NGRAM] for text in texts for i in range(len(text) - COPY_NGRAM + 1)}
    known = set()
    for chunk in chunks(evaluation.train, 1000):
        source = " ".join((chunk[0].context + "".join(p.text for p in chunk)).split())
        known |= grams.intersection(source[i : i + COPY_NGRAM] for i in range(len(source)))
    percentages = []
    for text in texts:
        copied = np.zeros(len(text) or 1, bool)
        for start in range(len(text)):
            copied[start : start + COPY_NGRAM] |= text[start : start + COPY_NGRAM] in known
        percentages.append(100 * float(copied.mean()))
    return percentages


def _samples(evaluation: Scored) -> Section:
    is_list = evaluation.vocabulary.is_list
    count, length = (
        (100, 60) if is_list else (8, 60 if evaluation.vocabulary.tokenizer.by_words else 280)
    )
    if evaluation.is_pretrained:
        count, length = (30, 16) if is_list else (4, 60)
    groups = []
    for temperature in TEMPERATURES:
        settings = {"length": length, "temperature": temperature, "top_k": 0, "top_p": 1.0}
        samples = evaluation.export.rows(
            "generate", text=[""] * count, seed=[*range(count)], **settings
        )
        groups.append([row["continuation"].decode() for row in samples])
    *percentages, usual = copied_percentages(
        evaluation, [*groups, [p.text for p in evaluation.examples[:count]]]
    )
    rows: list[list[Cell]] = [
        [str(temperature), ", ".join(group[:15]) if is_list else group[0].strip(), percent]
        for temperature, group, percent in zip(TEMPERATURES, groups, percentages, strict=True)
    ]
    measure = (
        "items that are also in the training data."
        if is_list
        else f"text that lies in a run of {COPY_NGRAM} characters from the training data. For the "
        f"real text scored here it is {usual:.1f}; far more than that means that the model recites."
    )
    return Section(
        "Samples",
        f"A higher temperature takes more risks. Copied is the percentage, in {count} samples, of "
        + measure,
        [ReportTable(["Temperature", "Sample", "Copied"], rows)],
    )


def _surprisal(evaluation: Scored) -> Section:
    vocabulary, middle = evaluation.vocabulary, len(evaluation.examples) // 2
    passages = evaluation.examples[middle : middle + (40 if vocabulary.is_list else 1)]
    texts, contexts = [p.text for p in passages], [p.context for p in passages]
    gap, darkest = (
        (" ", 12) if vocabulary.tokenizer.by_words else ("", 12 if vocabulary.has_subwords else 6)
    )
    spans = []
    for row in evaluation.export.rows("score_after", text=texts, context=contexts):
        for token, log_prob in list(zip(row["tokens"], row["token_log_probs"], strict=True))[
            : min(row["length"], 700)
        ]:
            shown = token.decode().replace(NEWLINE, "¶ " if vocabulary.is_list else "¶\n")
            prob = f"{100 * math.exp(log_prob):.2g}%"
            spans += [Highlight(shown, "heat", prob, min(1, -log_prob / darkest)), Highlight(gap)]
    text = "The darker a token, the less the model expected it. Point at one for its probability."
    return Section("Surprise", text, [HighlightedText(spans)])


def _gradients(evaluation: Scored) -> Section:
    trained, vocabulary = evaluation.load_learner(), evaluation.vocabulary
    import keras

    from seqwright.tasks.lm.gradients import gradient_norms
    from seqwright.tasks.lm.learner import LmLearner

    keras.utils.set_random_seed(evaluation.config.training.seed)
    untrained = LmLearner(evaluation.config, vocabulary)
    text = (NEWLINE if vocabulary.is_list else "").join(p.text for p in evaluation.examples[:400])
    ids = np.resize(np.array(vocabulary.encode(text[:20_000]), np.int32), (16, MAX_DISTANCE + 1))
    lines, rows = [], []
    for name, learner in (("before training", untrained), ("after training", trained)):
        norms = gradient_norms(learner.model, ids)
        seen = np.flatnonzero(norms > 0)
        lines.append(Line(name, (seen + 1).tolist(), norms[seen].tolist()))
        rows.append([name, *(f"{norms[distance - 1]:.1e}" for distance in (1, 10, 30, 60))])
    return Section(
        "How far the gradient reaches",
        "How strongly a prediction's error pulls on a token some distance before it. A line that "
        "falls steeply is a vanishing gradient: the model can hardly learn from that far back. One "
        "that rises is an exploding gradient.",
        [
            Chart("tokens back", "gradient size", lines, log_y=True),
            ReportTable(["Tokens back", "1", "10", "30", "60"], rows),
        ],
    )
