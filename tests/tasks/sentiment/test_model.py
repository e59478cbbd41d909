from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

from seqwright.shared.data.vocabulary import Vocabulary
from seqwright.shared.errors import Origin
from seqwright.tasks.sentiment import features
from seqwright.tasks.sentiment.calibration import Calibration, calibrate, fit_class_weights
from seqwright.tasks.sentiment.config import SentimentConfig, SentimentModel
from seqwright.tasks.sentiment.records import Classification, Labelled, SentimentVocabulary, Targets
from seqwright.tasks.sentiment.scoring import SentimentScorer, label_metrics
from seqwright.tasks.sentiment.scratch import BAG_SCALES, SentimentLearner


def fitted_bags(texts, labels):
    names, counts = zip(*sorted(Counter(map(str, labels)).items()), strict=True)
    learner = SentimentLearner(
        SentimentConfig(), SentimentVocabulary(names, counts, Vocabulary(("a",), 2))
    )
    learner.fit_bags(
        [Labelled(text, Origin(""), str(y)) for text, y in zip(texts, labels, strict=True)]
    )
    return learner.model


def calibrated(logits, labels):
    size = logits.shape[-1]
    return calibrate(
        logits, Targets(np.eye(size)[labels], 1, False), Calibration([0.3, 0.8], np.zeros(size))
    )


def metrics_of(gold, predicted, confidence):
    return label_metrics(*np.eye(4, dtype=int)[[gold, predicted]], confidence)


def test_tokens_worked_by_hand():
    (tokens,) = features.tokenize(
        tf.constant(["It’s NOT E\u0301asy<br />Don't🙂🙂 好吃!"])
    ).to_list()
    assert b" ".join(tokens).decode() == "it 's not éasy do n't 🙂 🙂 好 吃 !"


@pytest.mark.parametrize("labels", [[0, 1, 0, 1, 1], [0, 1, 2, 1, 1]])
def test_the_bag_gives_what_scikit_learn_gives_from_the_same_texts(labels):
    def spelling(text):
        marked = [f"<{word}>" for word in text.split()]
        return [w[i : i + n] for w in marked for n in (2, 3, 4, 5) for i in range(len(w) - n + 1)]

    def naive_bayes_scaled(vectorizer, scale):
        known = vectorizer.fit_transform(texts)
        spread = MultinomialNB().fit(known > 0, labels).feature_log_prob_.std(axis=0) ** 0.5
        return vectorizer.transform(texts + new).toarray() * scale * spread / spread.mean()

    texts = ["bad bad tea", "good tea", "not good", "so good tea", "lovely goods"]
    new = ["lovelier tea", "good bad", "zz", ""]
    model, config = fitted_bags(texts, labels), SentimentModel()
    tokens, counters = (
        features.tokenize(tf.constant(new)),
        (features.word_ngram_counts, features.character_ngram_counts),
    )
    ngrams = [count(tokens, model.buckets) for count in counters]
    vectorizers = [
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        TfidfVectorizer(analyzer=spelling, sublinear_tf=True, min_df=2),
    ]
    matrix = np.hstack(list(map(naive_bayes_scaled, vectorizers, BAG_SCALES)))
    reference = LogisticRegression(C=config.bag_freedom, class_weight="balanced")
    reference.fit(matrix[: len(texts)], labels)
    ours = softmax(model.bag_logits(ngrams, len(new)), axis=1)
    np.testing.assert_allclose(ours, reference.predict_proba(matrix[len(texts) :]), atol=2e-3)


def test_ngrams_of_single_examples_leave_no_weight_even_where_their_buckets_collide():
    letters = [chr(0x4E00 + n) for n in range(2000)]  # 6,000 n-grams in 2**18 buckets: 70 pairs
    model = fitted_bags(letters, [0, 1] * 1000)
    for bag in model.bags:
        assert not bag.kernel.numpy().any() and not bag.idf.numpy()[1:].any()


def test_calibration_undoes_overconfidence_and_ignores_a_useless_path():
    random = np.random.default_rng(0)
    true = random.normal(0, 1.5, (4000, 3))
    labels = np.array([random.choice(3, p=row) for row in softmax(true, axis=1)])
    logits = np.stack([4 * true, random.normal(size=true.shape)])
    mix = calibrated(logits, labels)
    assert mix.logit_scales == pytest.approx([0.25, 0], abs=0.04)
    assert fit_class_weights(mix.scores(logits, False)).tolist() == [1, 1, 1]


def test_a_rare_label_keeps_its_honest_score_and_is_still_given():
    random = np.random.default_rng(0)
    evidence = random.normal(0, 0.7, (4000, 2))
    labels = (random.random(4000) < softmax(evidence + np.array([0, -3]), axis=1)[:, 1]).astype(int)
    logits = np.stack([evidence, 0 * evidence])
    scores = calibrated(logits, labels).scores(logits, False)
    assert scores[:, 1].mean() == pytest.approx(labels.mean(), abs=0.003)
    plain, favoured = (
        metrics.recall_score(labels, s.argmax(1))
        for s in (scores, scores * fit_class_weights(scores))
    )
    assert plain < 0.05 < 0.2 < favoured


def test_scores_agree_with_scikit_learn():
    wanted, given = np.random.default_rng(0).choice(4, (2, 200), p=[0.7, 0.2, 0.07, 0.03])
    ours = metrics_of(wanted, given, np.ones(200))
    assert ours["accuracy"].value == pytest.approx(100 * metrics.accuracy_score(wanted, given))
    assert ours["macro_f1"].value == pytest.approx(
        100 * metrics.f1_score(wanted, given, average="macro")
    )


def test_calibration_error_worked_by_hand():
    # Two answers at 0.95 of which one is right, and two at 0.65 that both are: gaps of .45 and .35.
    ours = metrics_of(
        np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1]), np.array([0.95, 0.95, 0.65, 0.65])
    )
    assert ours["ece"].value == pytest.approx(40)


def test_answers_have_the_users_labels_and_scores_that_sum_to_one(trained):
    good, bad, blank = trained("sentiment").predict(
        ["Wonderfully sturdy 🙂", "Awfully flimsy 😞", " "]
    )
    assert [good["label"], bad["label"], blank["label"]] == ["positive", "negative", None]
    assert list(good["scores"]) == ["negative", "neutral", "positive"]
    assert sum(good["scores"].values()) == pytest.approx(1, abs=1e-4)


def test_two_runs_differ_on_a_text_only_if_their_labels_do():
    sure, unsure, other = (
        Classification("", y, {y: p}) for y, p in [("a", 0.9), ("a", 0.6), ("b", 0.9)]
    )
    assert (
        SentimentScorer().format_prediction(sure)
        == SentimentScorer().format_prediction(unsure)
        != SentimentScorer().format_prediction(other)
    )
