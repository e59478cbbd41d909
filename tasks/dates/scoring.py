"""The date translator's scores and baseline."""

import datetime
import warnings
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.metrics.bootstrap import Metric, ratio
from seqwright.tasks.dates.config import DatesConfig
from seqwright.tasks.dates.records import DatesVocabulary, ParsedDate, WrittenDate


def score(examples: Sequence[WrittenDate], answers: Sequence[ParsedDate]) -> dict[str, Metric]:
    """The percentages of exact matches, wrong dates and abstentions, which sum to 100."""
    right = np.array([e.date == a.date for e, a in zip(examples, answers, strict=True)])
    dated = np.array([answer.date is not None for answer in answers])
    return {
        "exact_match": ratio(right, 1, "percent with the right date, or null where there is none"),
        "wrong": ratio(~right & dated, 1, "percent given a wrong date", higher_is_better=False),
        "abstained": ratio(
            ~right & ~dated, 1, "percent given null though they have a date", higher_is_better=False
        ),
    }


def with_dateutil(text: str, date_order: str) -> ParsedDate:
    from dateutil import parser

    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = parser.parse(
                text,
                default=datetime.datetime(2000, 1, 1),  # it fills missing parts from this
                fuzzy=True,
                ignoretz=True,
                dayfirst=date_order == "dmy" and not text.lstrip()[:4].isdecimal(),
                yearfirst=date_order == "ymd",
            )
    except (ValueError, ArithmeticError):
        return ParsedDate(text, None, reason="not parsed")
    return ParsedDate(text, str(parsed.date()))


Scored: TypeAlias = Evaluation[DatesConfig, WrittenDate, DatesVocabulary, ParsedDate]


class DatesScorer(Scorer[DatesConfig, WrittenDate, DatesVocabulary, ParsedDate]):
    baseline_name = "the rule-based parser of the dateutil library"
    score = staticmethod(score)

    def metric_names(self, vocabulary: DatesVocabulary) -> list[str]:
        return ["exact_match", "wrong", "abstained"]

    def baseline(self, evaluation: Scored) -> list[ParsedDate]:
        order: str = evaluation.config.decoding.date_order
        order = evaluation.vocabulary.date_order if order == "auto" else order
        return [with_dateutil(example.text, order) for example in evaluation.examples]
