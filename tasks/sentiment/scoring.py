"""The classifier's scores and baseline."""

import unicodedata
import warnings
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import regex

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.metrics.bootstrap import Metric, ratio
from seqwright.tasks.sentiment.config import SentimentConfig
from seqwright.tasks.sentiment.records import (
    TOKEN,
    Classification,
    Labelled,
    SentimentVocabulary,
    joined_labels,
    label_key,
    label_number,
    linear_model_sample,
)

BINS = 10

Scored: TypeAlias = Evaluation[SentimentConfig, Labelled, SentimentVocabulary, Classification]


class SentimentScorer(Scorer[SentimentConfig, Labelled, SentimentVocabulary, Classification]):
    baseline_name = "logistic regression on TF-IDF weights of words and word pairs"

    def metric_names(self, vocabulary: SentimentVocabulary) -> list[str]:
        if vocabulary.multi_label:
            return ["micro_f1", "macro_f1", "accuracy", "ece"]
        return ["macro_f1", "accuracy", "ece", *(["mae"] if vocabulary.ratings else [])]

    def score(
        self, examples: Sequence[Labelled], answers: Sequence[Classification]
    ) -> dict[str, Metric]:
        _, gold, predicted = indicators(examples, answers)
        metrics = label_metrics(gold, predicted, np.array([answer.score for answer in answers]))
        if answers[0].labels is None:
            del metrics["micro_f1"]  # which equals the accuracy
        numbers = np.array([label_number(example.label) for example in examples], float)
        errors = np.abs(numbers - np.array([answer.rating for answer in answers], float))
        if (is_rated := ~np.isnan(errors)).any():
            description = "mean absolute error of the expected rating"
            metrics["mae"] = ratio(np.nan_to_num(errors), is_rated, description, 1, False)
        return metrics

    def baseline(self, evaluation: Scored) -> list[Classification]:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.multiclass import OneVsRestClassifier

        train = linear_model_sample(evaluation.train)
        vocabulary = evaluation.vocabulary.covering(train)
        words, texts = regex.compile(TOKEN).findall, [e.text for e in evaluation.examples]
        vectorizer = TfidfVectorizer(
            tokenizer=lambda text: words(unicodedata.normalize("NFKC", text)),
            token_pattern=None,
            ngram_range=(1, 2),
            sublinear_tf=True,
            dtype=np.float32,
        )
        model = LogisticRegression(C=10, class_weight="balanced", max_iter=300)
        targets = vocabulary.targets(train, balance=False).values
        if vocabulary.multi_label:
            model = OneVsRestClassifier(model)
        with warnings.catch_warnings(action="ignore"):  # of convergence, which is near enough
            matrix = vectorizer.fit_transform([example.text for example in train])
            model.fit(matrix, targets if vocabulary.multi_label else targets.argmax(axis=1))
        scores = np.zeros((len(texts), len(vocabulary.labels)))
        scores[:, model.classes_] = model.predict_proba(vectorizer.transform(texts))
        chosen = (
            scores >= 0.5
            if vocabulary.multi_label
            else np.eye(scores.shape[1], dtype=bool)[scores.argmax(axis=1)]
        )
        return list(map(vocabulary.answer, texts, scores, chosen))

    def extra_metrics(self, evaluation: Scored) -> dict[str, Metric]:
        if not evaluation.config.decoding.target_precision:
            return {}
        is_kept = [not answer.needs_review for answer in evaluation.predictions]
        return {"coverage": ratio(is_kept, 1, "percent of the answers that need no review")}

    def format_prediction(self, prediction: Classification) -> str:
        return joined_labels(prediction.chosen)


def indicators(
    examples: Sequence[Labelled], answers: Sequence[Classification]
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The labels that occur, then the gold and the predicted ones as [examples, labels]."""
    sides: list[list[Sequence[str]]] = [
        [e.label_names for e in examples],
        [a.chosen for a in answers],
    ]
    spelling = {label_key(label): label for side in sides for row in side for label in row}
    ids = {key: index for index, key in enumerate(sorted(spelling))}
    matrices = np.zeros((2, len(examples), len(ids)), np.int8)
    for matrix, side in zip(matrices, sides, strict=True):
        for row, labels in zip(matrix, side, strict=True):
            row[[ids[label_key(label)] for label in labels]] = 1
    return [spelling[key] for key in ids], matrices[0], matrices[1]


def label_metrics(
    gold: np.ndarray, predicted: np.ndarray, confidence: np.ndarray
) -> dict[str, Metric]:
    is_right = np.all(gold == predicted, axis=1)
    # [examples, 2, labels]: F1's numerator and denominator
    tallies = np.stack([2 * gold * predicted, gold + predicted], axis=1)
    # [examples, 2, bins]: the confidence minus the outcome, and 1
    in_bin = np.eye(BINS)[confidence_bins(confidence)]
    excess = np.stack([in_bin * (confidence - is_right)[:, None], in_bin], axis=1)
    return {
        "micro_f1": ratio(
            tallies[:, 0].sum(1), tallies[:, 1].sum(1), "F1 over all labels of all texts"
        ),
        "macro_f1": Metric(tallies, _macro_f1, "mean F1 of the labels, so rare ones count in full"),
        "accuracy": ratio(is_right, 1, "percent of texts that are labelled exactly right"),
        "ece": Metric(
            excess,
            lambda sums: 100 * np.abs(sums[0]).sum() / sums[1].sum(),
            "expected calibration error: the mean gap between a score and how often it is right",
            higher_is_better=False,
        ),
    }


def confidence_bins(confidence: np.ndarray) -> np.ndarray:
    return np.minimum((confidence * BINS).astype(int), BINS - 1)


def _macro_f1(sums: np.ndarray) -> float:
    occurs = sums[1] > 0
    return 100 * np.mean(sums[0][occurs] / sums[1][occurs]) if occurs.any() else 0.0
