"""The examples whose entities a tagger that never saw them disagrees with."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from seqwright.shared.atomic import staging_dir
from seqwright.shared.console import say
from seqwright.shared.contract import AnySpec, Learner, Suspect
from seqwright.shared.data.examples import Split
from seqwright.shared.data.splitting import assign_folds
from seqwright.shared.export.runtime import Export
from seqwright.shared.training.fit import fit
from seqwright.tasks.ner.records import TaggedExample

FOLDS = 3


def find_suspects(
    spec: AnySpec, data: Split[TaggedExample], initialize: Callable[[Learner[TaggedExample]], None]
) -> Iterator[Suspect]:
    """The score is 1 minus the lowest out-of-fold probability of any of an example's tags."""
    training = spec.config.training  # with a single check, the fold selects nothing
    shorter = {"epochs": training.epochs / 2, "min_steps": training.min_steps // 2}
    training = training.model_copy(
        update=shorter | {"checks": 1, "patience": 0, "dev_examples": 50}
    )
    spec = replace(spec, config=spec.config.model_copy(update={"training": training}))
    examples = list(data)
    folds = assign_folds(examples, FOLDS)
    for fold in range(FOLDS):
        say(f"Fold {fold + 1} of {FOLDS}.")
        inside, outside = (
            [e for e, f in zip(examples, folds, strict=True) if (f == fold) == is_held_out]
            for is_held_out in (False, True)
        )
        train, held_out = data.sibling("fit").write(inside), data.sibling("fold").write(outside)
        with staging_dir() as scratch:
            learner, serving, _ = fit(spec, train, held_out, scratch, initialize)
        from seqwright.tasks.ner.learner import TaggerLearner

        assert isinstance(learner, TaggerLearner)
        answers = spec.predictor(Export(serving.signatures)).predict_examples(outside)
        for example, answer in zip(outside, answers, strict=True):
            if set(answer.spans) != set(example.spans):
                yield Suspect.of(example, str(answer), -np.expm1(learner.worst_log_prob(example)))
