"""The texts whose label a model that never saw them disagrees with."""

from collections.abc import Callable, Iterator

import numpy as np

from seqwright.shared.contract import AnySpec, Learner, Suspect
from seqwright.shared.data.examples import Split
from seqwright.tasks.sentiment.records import Labelled, joined_labels

FOLDS = 10


def find_suspects(
    spec: AnySpec, data: Split[Labelled], initialize: Callable[[Learner[Labelled]], None]
) -> Iterator[Suspect]:
    """The score is the out-of-fold probability of the suggestion, against the label's."""
    initialize(learner := spec.learner())
    from seqwright.tasks.sentiment.calibration import fit_temperature, probabilities
    from seqwright.tasks.sentiment.learner import ClassifierLearner

    assert isinstance(learner, ClassifierLearner)
    probe, names = learner.probe(list(data)), np.array(spec.vocabulary.labels)
    logits = probe.held_out(probe.search(), FOLDS, at_most=FOLDS).logits.sum(axis=0)
    gold, _, multi_label = probe.targets
    scores = probabilities(logits * fit_temperature(logits, probe.targets)[0], multi_label)
    for example, is_gold, row in zip(probe.examples, gold.astype(bool), scores, strict=True):
        suggested = row > 0.5 if multi_label else np.arange(len(row)) == row.argmax()
        if (suggested != is_gold).any():
            if multi_label:
                score = np.abs(row - is_gold).max()
            else:
                score = row.max() / (row.max() + row[is_gold].item())
            suggestion = joined_labels(names[suggested].tolist())
            yield Suspect.of(example, suggestion, score)
