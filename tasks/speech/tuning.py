"""Choosing the language model's weights on the development split."""

import itertools
from collections.abc import Sequence

import numpy as np

from seqwright.tasks.speech import audio
from seqwright.tasks.speech.predictor import SpeechPredictor
from seqwright.tasks.speech.prefix_search import LmWeights, PrefixSearch
from seqwright.tasks.speech.records import SAMPLE_RATE, Clip
from seqwright.tasks.speech.scoring import word_alignments

GRID = [LmWeights(w, w * b) for w in (0.0, 0.25, 0.5, 0.8, 1.2) for b in ((0, 1, 2) if w else (0,))]
USUAL = LmWeights(0.5, 0.5)
SECONDS_TUNED_ON = 600


def tune_lm_weights(predictor: SpeechPredictor, dev: Sequence[Clip]) -> LmWeights:
    """Those with the fewest word errors and, of equals, the nearest to the usual ones."""
    clips = dev[:: 1 + sum(clip.samples for clip in dev) // (SECONDS_TUNED_ON * SAMPLE_RATE)]
    blocks = predictor.log_probs([audio.samples_of(clip)] for clip in clips)
    grouped = itertools.groupby(blocks, lambda pair: pair[0].recording)
    heard = [[log_probs for _, log_probs in group] for _, group in grouped]
    search = PrefixSearch(predictor.vocabulary.language_model, predictor.config.decoding.beam_width)

    def cost(weights: LmWeights) -> tuple[int, float]:
        paths = [search.best_path(each, weights) for each in heard]
        rows = predictor.export.rows("spell", path=paths, lengths=[clip.samples for clip in clips])
        found = word_alignments(clips, [row["transcript"].decode() for row in rows])
        errors = found.substitutions + found.deletions + found.insertions
        return errors, float(np.linalg.norm(np.subtract(weights, USUAL)))

    return min(GRID, key=cost)
