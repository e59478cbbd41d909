"""The recogniser's error rates, from jiwer, and its baseline."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias, cast

import numpy as np

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.data.examples import Split
from seqwright.shared.metrics.bootstrap import Metric
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.numbers import spell_as
from seqwright.tasks.speech.predictor import SpeechPredictor
from seqwright.tasks.speech.records import SAMPLE_RATE, Clip, SpeechVocabulary, Transcript
from seqwright.tasks.speech.spelling import normalise, words

ERRORS = ("substitute", "delete", "insert")
_N_FFT = 512


def score(clips: Sequence[Clip], answers: Sequence[Transcript]) -> dict[str, Metric]:
    counts = error_counts(clips, answers)
    description = "{0}s replaced, left out or added, per hundred {0}s of the reference"
    return {
        name: Metric(counts[unit], _error_rate, description.format(unit), higher_is_better=False)
        for name, unit in [("wer", "word"), ("cer", "character")]
    }


def error_counts(clips: Sequence[Clip], answers: Sequence[Transcript]) -> dict[str, np.ndarray]:
    """Edit counts by word and by character, [clips, 4]: ERRORS, then the reference length."""
    import jiwer

    hypotheses = list(map(hypothesis, clips, answers))
    by_character = jiwer.process_characters([clip.transcript for clip in clips], hypotheses)
    by_word = word_alignments(clips, hypotheses)
    return {"word": _edit_counts(by_word), "character": _edit_counts(by_character)}


def hypothesis(clip: Clip, answer: Transcript) -> str:
    """The answer as it is scored. Only a model that writes digits names a language."""
    text = normalise(answer.transcript)
    return spell_as(clip.transcript, text, answer.language) if answer.language else text


def word_alignments(clips: Sequence[Clip], hypotheses: Sequence[str]) -> Any:
    import jiwer

    references = [" ".join(words(clip.transcript)) for clip in clips]
    return jiwer.process_words(references, [" ".join(words(text)) for text in hypotheses])


def _edit_counts(aligned: Any) -> np.ndarray:
    counts = np.zeros((len(aligned.references), 4), int)
    counts[:, 3] = list(map(len, aligned.references))
    for row, chunks in zip(counts, aligned.alignments, strict=True):
        for chunk in chunks:
            if chunk.type in ERRORS:
                sizes = (
                    chunk.ref_end_idx - chunk.ref_start_idx,
                    chunk.hyp_end_idx - chunk.hyp_start_idx,
                )
                row[ERRORS.index(chunk.type)] += max(sizes)
    return counts


def _error_rate(sums: np.ndarray) -> float:
    return 100 * sums[:3].sum() / max(sums[3], 1)


def mean_log_mel(samples: np.ndarray) -> tuple[float, ...]:
    """Log-mel features averaged over time, and centred so that the volume does not matter."""
    frames = np.pad(samples, (0, -len(samples) % _N_FFT)).reshape(-1, _N_FFT)
    power = np.abs(np.fft.rfft(frames * np.hanning(_N_FFT).astype(np.float32))) ** 2
    average = np.log(power @ _mel_bank().T + 1e-8).mean(axis=0)
    return tuple(round(level, 2) for level in (average - average.mean()).tolist())


@functools.cache
def _mel_bank() -> np.ndarray:
    import librosa

    return librosa.filters.mel(sr=SAMPLE_RATE, n_fft=_N_FFT, n_mels=40)


def nearest_transcripts(train: Split[Clip], clips: Sequence[Clip]) -> list[Transcript]:
    from sklearn.metrics import pairwise_distances_argmin

    known = train.sample(100_000)
    nearest = pairwise_distances_argmin([c.profile for c in clips], [c.profile for c in known])
    return [Transcript(c.text, known[i].transcript) for c, i in zip(clips, nearest, strict=True)]


Scored: TypeAlias = Evaluation[SpeechConfig, Clip, SpeechVocabulary, Transcript]


class SpeechScorer(Scorer[SpeechConfig, Clip, SpeechVocabulary, Transcript]):
    baseline_name = "the transcript of the training clip with the nearest average features"
    score = staticmethod(score)

    def metric_names(self, vocabulary: SpeechVocabulary) -> list[str]:
        return ["wer", "cer", "wer_with_lm"] if vocabulary.transcripts else ["wer", "cer"]

    def baseline(self, evaluation: Scored) -> list[Transcript]:
        return nearest_transcripts(evaluation.train, evaluation.examples)

    def extra_metrics(self, evaluation: Scored) -> dict[str, Metric]:
        if not evaluation.vocabulary.transcripts:
            return {}
        predictor, clips = cast(SpeechPredictor, evaluation.predictor), evaluation.examples
        wer = score(clips, predictor.predict_examples(clips, with_lm=True))["wer"]
        return {"wer_with_lm": replace(wer, description="wer when searching with the n-gram model")}
