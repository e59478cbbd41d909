"""The translator's scores and baseline."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import regex

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.metrics.bleu import bleu_and_chrf
from seqwright.shared.metrics.bootstrap import Metric
from seqwright.shared.text.patterns import UNSPACED
from seqwright.tasks.translation.config import TranslationConfig
from seqwright.tasks.translation.records import Sentence, Translated, TranslationVocabulary

BASELINE_SENTENCES = 200_000


def score(examples: Sequence[Sentence], answers: Sequence[Translated]) -> dict[str, Metric]:
    outputs = [answer.translation for answer in answers]
    return bleu_and_chrf(outputs, [example.references for example in examples])


def nearest_translations(train: Split[Sentence], examples: Sequence[Sentence]) -> list[Translated]:
    """A translation memory: the nearest training source by TF-IDF of unigrams and bigrams."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    memory = train.sample(BASELINE_SENTENCES)
    words = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\S").findall
    vectorizer = TfidfVectorizer(
        tokenizer=words, token_pattern=None, ngram_range=(1, 2), dtype=np.float32
    )
    known = vectorizer.fit_transform([sentence.text for sentence in memory]).T.tocsr()
    answers = []
    for chunk in chunks((example.text for example in examples), 128):
        nearest = (vectorizer.transform(chunk) @ known).toarray().argmax(axis=1)
        answers += [
            Translated(t, memory[i].references[0]) for t, i in zip(chunk, nearest, strict=True)
        ]
    return answers


Scored: TypeAlias = Evaluation[TranslationConfig, Sentence, TranslationVocabulary, Translated]


class TranslationScorer(Scorer[TranslationConfig, Sentence, TranslationVocabulary, Translated]):
    baseline_name = "the translation of the most similar training sentence"
    score = staticmethod(score)

    def metric_names(self, vocabulary: TranslationVocabulary) -> list[str]:
        return ["bleu", "chrf"]

    def baseline(self, evaluation: Scored) -> list[Translated]:
        return nearest_translations(evaluation.train, evaluation.examples)

    def format_prediction(self, prediction: Translated) -> str:
        return prediction.translation
