"""Tuning the LM fusion weights on the development split."""

import itertools
from collections.abc import Sequence

import numpy as np

from seqwright.tasks.speech import audio
from seqwright.tasks.speech.ctc_recognition import CtcRecogniser
from seqwright.tasks.speech.prefix_search import LmWeights, PrefixSearch
from seqwright.tasks.speech.records import SAMPLE_RATE, Clip
from seqwright.tasks.speech.scoring import word_alignments

GRID = [LmWeights(w, w * b) for w in (0.0, 0.25, 0.5, 0.8, 1.2) for b in ((0, 1, 2) if w else (0,))]
DEFAULT_WEIGHTS = LmWeights(0.5, 0.5)
TUNING_SECONDS = 600


def tune_lm_weights(recogniser: CtcRecogniser, dev: Sequence[Clip]) -> LmWeights:
    """Grid-search for the fewest word errors. Ties go to the weights nearest the defaults."""
    clips = dev[:: 1 + sum(clip.samples for clip in dev) // (TUNING_SECONDS * SAMPLE_RATE)]
    blocks = recogniser.log_probs([audio.samples_of(clip)] for clip in clips)
    grouped = itertools.groupby(blocks, lambda pair: pair[0].recording)
    log_probs = [[values for _, values in group] for _, group in grouped]
    search = PrefixSearch(recogniser.vocabulary.language_model, recogniser.decoding.beam_width)

    def cost(weights: LmWeights) -> tuple[int, float]:
        paths = [search.best_path(each, weights) for each in log_probs]
        rows = recogniser.export.rows("spell", path=paths, lengths=[clip.samples for clip in clips])
        aligned = word_alignments(clips, [row["transcript"].decode() for row in rows])
        errors = aligned.substitutions + aligned.deletions + aligned.insertions
        return errors, float(np.linalg.norm(np.subtract(weights, DEFAULT_WEIGHTS)))

    return min(GRID, key=cost)
