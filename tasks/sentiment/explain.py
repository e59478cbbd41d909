"""The picture of one answer: the labels' scores, and the words that mattered."""

import re
from collections.abc import Iterator

import numpy as np

from seqwright.shared.report.blocks import Bars, Highlight, HighlightedText, Section
from seqwright.shared.text.patterns import UNSPACED
from seqwright.tasks.sentiment.predictor import SentimentPredictor
from seqwright.tasks.sentiment.records import Classification, joined_labels

LABELS_SHOWN = 8
MAX_PARTS, MAX_CHARACTERS = 60, 12_000
"""Of the texts with a part left out: how many are scored, and their total length."""


def explain(predictor: SentimentPredictor, text: str, answer: Classification) -> Iterator[Section]:
    if not any(answer.scores.values()):
        yield Section("No answer", "The text is blank.")
        return
    ranked = sorted(answer.scores.items(), key=lambda pair: -pair[1])
    notes = [] if answer.rating is None else [f"The expected rating is {answer.rating:.2f}."]
    if answer.labels is not None:
        notes.append(f"Exactly this set of labels scores {answer.score:.3f}.")
    if answer.needs_review:
        target = f"{predictor.config.decoding.target_precision:.0%}"
        notes.append(f"It needs review: answers this sure are not known to be {target} right.")
    bars = Bars(ranked[: max(LABELS_SHOWN, len(answer.chosen))])
    yield Section(joined_labels(answer.chosen), " ".join(notes), [bars])
    label = answer.label or ranked[0][0]
    if len(parts := _parts(text)) > 1:
        yield Section(
            "The words that mattered",
            f"The darker a word, the more the score of “{label}” falls without it.",
            [_occlusion(predictor, parts, label, answer.scores[label])],
        )


def _parts(text: str) -> list[str]:
    """The words with their spaces or, of a long text, runs of them."""
    words = re.findall(rf"\s*(?:[{UNSPACED}]|[^\s{UNSPACED}]+)\s*", text)
    size = -(-len(words) // max(1, min(MAX_PARTS, MAX_CHARACTERS // len(text))))
    return ["".join(words[start : start + size]) for start in range(0, len(words), size)]


def _occlusion(
    predictor: SentimentPredictor, parts: list[str], label: str, score: float
) -> HighlightedText:
    """Leave out each part in turn, and measure the fall in log-odds. This suits any network."""
    others = predictor.predict(["".join(parts[:i] + parts[i + 1 :]) for i in range(len(parts))])
    scores = np.clip([score, *(other.scores[label] for other in others)], 1e-6, 1 - 1e-6)
    logits = np.log(scores / (1 - scores))
    falls = np.maximum(logits[0] - logits[1:], 0)
    heats = (falls / max(falls.max(), 0.1)).tolist()
    return HighlightedText(
        [
            Highlight(part, "heat", f"{without:.1%} without this", heat)
            for part, without, heat in zip(parts, scores[1:], heats, strict=True)
        ]
    )
