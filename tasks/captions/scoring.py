"""The captioner's scores and baseline."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.export.runtime import Export
from seqwright.shared.metrics.bleu import bleu_and_chrf
from seqwright.shared.metrics.bootstrap import Metric
from seqwright.tasks.captions.config import CaptionsConfig
from seqwright.tasks.captions.grids import FeatureCache, extract_grids
from seqwright.tasks.captions.predictor import BATCH_SIZE
from seqwright.tasks.captions.records import Caption, CaptionsVocabulary, ImageExample, words_of


def score(examples: Sequence[ImageExample], answers: Sequence[Caption]) -> dict[str, Metric]:
    references = [list(map(_normalise, example.captions)) for example in examples]
    return bleu_and_chrf([_normalise(answer.caption) for answer in answers], references)


def nearest_captions(
    export: Export, train: Split[ImageExample], examples: Sequence[ImageExample]
) -> list[Caption]:
    """The first caption of the training image whose mean features have the highest cosine."""
    grids = FeatureCache(train).compute_once(export)
    known = _unit_rows(
        [grids.read(np.array(c)).mean(axis=1) for c in chunks(range(len(train)), 256)]
    )
    captions, answers = [example.captions[0] for example in train], []
    for chunk in chunks(examples, BATCH_SIZE):
        nearest = (_unit_rows([extract_grids(export, chunk).mean(axis=1)]) @ known.T).argmax(axis=1)
        answers += [Caption(e.text, captions[i]) for e, i in zip(chunk, nearest, strict=True)]
    return answers


def _unit_rows(parts: Sequence[np.ndarray]) -> np.ndarray:
    vectors = np.concatenate(parts)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _normalise(caption: str) -> str:
    return " ".join(words_of(caption))


Scored: TypeAlias = Evaluation[CaptionsConfig, ImageExample, CaptionsVocabulary, Caption]


class CaptionsScorer(Scorer[CaptionsConfig, ImageExample, CaptionsVocabulary, Caption]):
    baseline_name = "a caption of the training image with the nearest features"
    score = staticmethod(score)

    def metric_names(self, vocabulary: CaptionsVocabulary) -> list[str]:
        return ["bleu", "chrf"]

    def baseline(self, evaluation: Scored) -> list[Caption]:
        return nearest_captions(evaluation.export, evaluation.train, evaluation.examples)
