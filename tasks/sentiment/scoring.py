"""The classifier's scores and baseline."""

import unicodedata
import warnings
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import regex

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.data.examples import Split
from seqwright.shared.metrics.bootstrap import Metric, ratio
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.records import (
    TOKEN,
    Labelled,
    SentimentVocabulary,
    Verdict,
    label_key,
    linear_model_pairs,
)

BINS = 10


def score(examples: Sequence[Labelled], verdicts: Sequence[Verdict]) -> dict[str, Metric]:
    _, wanted, given = label_ids(examples, verdicts)
    return metrics_of(wanted, given, np.array([verdict.score for verdict in verdicts]))


def label_ids(
    examples: Sequence[Labelled], verdicts: Sequence[Verdict]
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The labels that occur, then each example's true one and its given one as indices."""
    wanted, given = [e.label for e in examples], [v.label or "" for v in verdicts]
    spelling = {label_key(label): label for label in wanted + given}
    ids = {key: index for index, key in enumerate(sorted(spelling))}
    as_ids = (np.array([ids[label_key(label)] for label in side]) for side in (wanted, given))
    return [spelling[key] for key in ids], next(as_ids), next(as_ids)


def metrics_of(wanted: np.ndarray, given: np.ndarray, confidence: np.ndarray) -> dict[str, Metric]:
    right, one_hot = wanted == given, np.eye(max(wanted.max(), given.max()) + 1, dtype=np.int8)
    # [examples, 2, labels]: twice the hits, and the true and given labels together
    tallies = np.stack([2 * one_hot[wanted] * right[:, None], one_hot[wanted] + one_hot[given]], 1)
    # [examples, 2, bins]: confidence beyond what was earned, and 1
    in_bin = np.eye(BINS)[confidence_bins(confidence)]
    excess = np.stack([in_bin * (confidence - right)[:, None], in_bin], axis=1)
    return {
        "macro_f1": Metric(tallies, _macro_f1, "mean F1 of the labels, so rare ones count in full"),
        "accuracy": ratio(right, 1, "percent of texts with the right label"),
        "ece": Metric(
            excess,
            lambda sums: 100 * np.abs(sums[0]).sum() / sums[1].sum(),
            "calibration error: the mean gap between a score and how often it proves right",
            higher_is_better=False,
        ),
    }


def confidence_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * BINS).astype(int), BINS - 1)


def _macro_f1(sums: np.ndarray) -> float:
    occurs = sums[1] > 0
    return 100 * np.mean(sums[0][occurs] / sums[1][occurs])


def tfidf_baseline(
    train: Split[Labelled], examples: Sequence[Labelled], vocabulary: SentimentVocabulary
) -> list[Verdict]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    words = regex.compile(TOKEN).findall
    model = make_pipeline(
        TfidfVectorizer(
            tokenizer=lambda text: words(unicodedata.normalize("NFKC", text)),
            token_pattern=None,
            ngram_range=(1, 2),
            sublinear_tf=True,
            dtype=np.float32,
        ),
        LogisticRegression(C=10, class_weight="balanced", max_iter=300),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # near enough
        model.fit(*linear_model_pairs(train, vocabulary))
    labels = [vocabulary.labels[index] for index in model.classes_]
    return [
        Verdict(example.text, labels[row.argmax()], dict(zip(labels, row.tolist(), strict=True)))
        for example, row in zip(
            examples, model.predict_proba([e.text for e in examples]), strict=True
        )
    ]


Scored: TypeAlias = Evaluation[SentimentConfig, Labelled, SentimentVocabulary, Verdict]


class SentimentScorer(Scorer[SentimentConfig, Labelled, SentimentVocabulary, Verdict]):
    baseline_name = "logistic regression on TF-IDF weights of words and word pairs"
    score = staticmethod(score)

    def metric_names(self, vocabulary: SentimentVocabulary) -> list[str]:
        return ["macro_f1", "accuracy", "ece"]

    def baseline(self, evaluation: Scored) -> list[Verdict]:
        return tfidf_baseline(evaluation.train, evaluation.examples, evaluation.vocabulary)

    def format_prediction(self, prediction: Verdict) -> str:
        return prediction.label or ""
