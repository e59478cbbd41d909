"""The language model's scores and baseline."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.metrics.bootstrap import Metric, ratio
from seqwright.shared.text.ngram import KneserNey
from seqwright.tasks.lm.config import LmConfig
from seqwright.tasks.lm.records import NEWLINE, LmVocabulary, Passage, PassageLoss

BASELINE_TOKENS = 5_000_000
"""Maximum training tokens for the n-gram baseline, which is held in memory."""


def score(passages: Sequence[Passage], losses: Sequence[PassageLoss]) -> dict[str, Metric]:
    nats, characters = [each.nats for each in losses], list(map(len, passages))
    tokens = [each.tokens for each in losses]
    loss = ratio(nats, tokens, "mean surprise at a token, in nats", 1, higher_is_better=False)
    bits = ratio(nats, characters, "mean surprise at a character, in bits", 1 / math.log(2), False)
    # The first is the headline. Only bits per character compare across tokenizers.
    headline = {"bits_per_char": bits} if losses and losses[0].has_subwords else {}
    return headline | {
        "loss": loss,
        "bits_per_char": bits,
        "perplexity": Metric(
            loss.counts,
            lambda sums: math.exp(loss.formula(sums)),
            "the model is as unsure as if it chose evenly among this many tokens",
            higher_is_better=False,
        ),
    }


def ngram_baseline(
    train: Iterable[Passage], passages: Sequence[Passage], vocabulary: LmVocabulary
) -> list[PassageLoss]:
    sequences = list(_encoded(train, vocabulary))
    model = KneserNey(
        sequences if vocabulary.is_list else [np.concatenate(sequences).tolist()],
        len(vocabulary.tokens),
        order=5 if vocabulary.tokenizer.by_words else 6,
    )
    losses = []
    for passage in passages:
        context = vocabulary.encode(passage.context)
        ids = vocabulary.encode(passage.text + (NEWLINE if vocabulary.is_list else ""))
        nats = -model.log_probs(context + ids)[len(context) :].sum()
        losses.append(PassageLoss(passage.text, float(nats), len(ids)))
    return losses


def _encoded(passages: Iterable[Passage], vocabulary: LmVocabulary) -> Iterator[list[int]]:
    total = 0
    for passage in passages:
        yield (ids := vocabulary.encode(passage.text + (NEWLINE if vocabulary.is_list else "")))
        if (total := total + len(ids)) > BASELINE_TOKENS:
            return


Scored: TypeAlias = Evaluation[LmConfig, Passage, LmVocabulary, PassageLoss]


class LmScorer(Scorer[LmConfig, Passage, LmVocabulary, PassageLoss]):
    baseline_name = "an n-gram model with Kneser-Ney smoothing"
    compared_by = "bits_per_char"
    score = staticmethod(score)

    def metric_names(self, vocabulary: LmVocabulary) -> list[str]:
        names = ["loss", "bits_per_char"]
        return [*(names[::-1] if vocabulary.has_subwords else names), "perplexity"]

    def baseline(self, evaluation: Scored) -> list[PassageLoss]:
        losses = ngram_baseline(evaluation.train, evaluation.examples, evaluation.vocabulary)
        if not evaluation.vocabulary.has_subwords:
            return losses
        # It models characters. Its loss is counted per token of the model, to be comparable.
        pairs = zip(losses, evaluation.predictions, strict=True)
        return [replace(model, nats=own.nats) for own, model in pairs]
