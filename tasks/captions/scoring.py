"""The captioner's scores and baseline."""

from collections.abc import Sequence

import numpy as np

from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.export.calling import Export
from seqwright.shared.metrics import Metric
from seqwright.shared.overlap import overlap_metrics
from seqwright.tasks.captions.answering import AT_ONCE
from seqwright.tasks.captions.grids import Grids, grids_of
from seqwright.tasks.captions.records import Captioned, Described, words_of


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
