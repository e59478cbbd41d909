"""The captioner's scores and baseline."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.export.runtime import Export
from seqwright.shared.metrics.bleu import overlap_metrics
from seqwright.shared.metrics.bootstrap import Metric
from seqwright.tasks.captions.config import CaptionsConfig
from seqwright.tasks.captions.grids import Grids, grids_of
from seqwright.tasks.captions.predictor import AT_ONCE
from seqwright.tasks.captions.records import Captioned, CaptionsVocabulary, Described, words_of


def score(examples: Sequence[Described], answers: Sequence[Captioned]) -> dict[str, Metric]:
    references = [list(map(_plain, example.captions)) for example in examples]
    return overlap_metrics([_plain(answer.caption) for answer in answers], references)


def nearest_captions(
    export: Export, train: Split[Described], examples: Sequence[Described]
) -> list[Captioned]:
    """The first caption of the training image whose mean features have the highest cosine."""
    grids = Grids(train).compute_once(export)
    known = _directions(
        [grids.read(np.array(c)).mean(axis=1) for c in chunks(range(len(train)), 256)]
    )
    captions, answers = [example.captions[0] for example in train], []
    for chunk in chunks(examples, AT_ONCE):
        nearest = (_directions([grids_of(export, chunk).mean(axis=1)]) @ known.T).argmax(axis=1)
        answers += [Captioned(e.text, captions[i]) for e, i in zip(chunk, nearest, strict=True)]
    return answers


def _directions(parts: Sequence[np.ndarray]) -> np.ndarray:
    vectors = np.concatenate(parts)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _plain(caption: str) -> str:
    return " ".join(words_of(caption))


Scored: TypeAlias = Evaluation[CaptionsConfig, Described, CaptionsVocabulary, Captioned]


class CaptionsScorer(Scorer[CaptionsConfig, Described, CaptionsVocabulary, Captioned]):
    baseline_name = "a caption of the training image with the nearest features"
    score = staticmethod(score)

    def metric_names(self, vocabulary: CaptionsVocabulary) -> list[str]:
        return ["bleu", "chrf"]

    def baseline(self, evaluation: Scored) -> list[Captioned]:
        return nearest_captions(evaluation.export, evaluation.train, evaluation.examples)
