"""The picture of one answer: the prompt with its continuations, and the likeliest next tokens."""

from collections.abc import Iterator

from seqwright.shared.report.blocks import Bars, Highlight, HighlightedText, Section
from seqwright.tasks.lm.predictor import LmPredictor
from seqwright.tasks.lm.records import Continuation

TOKENS_SHOWN = 6


def explain(predictor: LmPredictor, text: str, answer: Continuation) -> Iterator[Section]:
    yield Section(
        "Continuation",
        "The model wrote the part in green. For another, change the seed in the settings.",
        [
            HighlightedText([Highlight(text), Highlight(each, "good")])
            for each in (answer.continuation, *answer.more)
        ],
    )
    (row,) = predictor.export.rows("next_tokens", text=[text], count=TOKENS_SHOWN)
    names = [token.decode().replace(" ", "␣").replace("\n", "↵") for token in row["tokens"]]
    bars = Bars(list(zip(names, row["probabilities"].tolist(), strict=True)))
    yield Section("What could come next", "The likeliest tokens after your text.", [bars])
