"""The recogniser's alphabet and frame rate: from the data, from a checkpoint, or from both."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seqwright.shared.contract import Builder, Learner, PretrainedHead
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import UserError
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.protocols import AudioEncoder, Transcriber
from seqwright.shared.models.registry import Backbone
from seqwright.shared.tokenizers.ctc import read_frames, read_symbols
from seqwright.shared.tokenizers.reading import read_tokenizer
from seqwright.tasks.speech.config import SpeechConfig
from seqwright.tasks.speech.records import (
    FRAME,
    SAMPLE_RATE,
    Clip,
    SpeechVocabulary,
    frames_needed,
)
from seqwright.tasks.speech.scoring import score

LM_CHARACTERS = 2_000_000
TRIAL_CLIPS = 30
PRETRAINED_WINDOW = 30 * SAMPLE_RATE


class SpeechBuilder(Builder[SpeechConfig, Clip, SpeechVocabulary]):
    vocabulary_type = SpeechVocabulary

    def extend_vocabulary(
        self, known: SpeechVocabulary | None, train: Split[Clip], config: SpeechConfig
    ) -> SpeechVocabulary:
        if not known:
            stride = FRAME * (config.model.subsampling or _subsampling(train))
            top = min(statistics.median_low(clip.rate for clip in train), SAMPLE_RATE) // 2
            known = SpeechVocabulary(("", " "), stride, top, 0, (), config.model.lm_order)
        characters = {character for clip in train for character in clip.transcript}
        longest = max((clip.samples for clip in train if not known.skip_reason(clip)), default=0)
        if not (longest and characters):
            raise UserError(
                f"No clip can be trained on: each is over {known.max_train_seconds} seconds long, "
                "too short for its transcript, or without words.",
                "For long recordings, put subtitles beside them, or list their sentences with "
                "the columns start and end.",
                Path(next(iter(train)).origin.file),
            )
        if not known.is_ctc:
            known.require_language(config.decoding.language)
            return known
        every = 1 + sum(len(clip.transcript) for clip in train) // LM_CHARACTERS
        return replace(
            known,
            alphabet=(*known.alphabet, *sorted(characters - {*known.alphabet})),
            longest=max(known.longest, longest),
            transcripts=tuple(clip.transcript for clip in train.sample(len(train) // every)),
            lm_order=config.model.lm_order,
        )

    def check(self, split: Split[Clip], vocabulary: SpeechVocabulary, findings: Findings) -> None:
        for clip in split:
            if problem := vocabulary.skip_reason(clip):
                message = f"{problem}; such clips are scored but not trained on"
                findings.warn(message, clip.origin, clip.text)
            letters = vocabulary.alphabet or clip.transcript  # Whisper can write any
            for character in sorted({*clip.transcript} - {*letters}):
                message = f"the model has no letter {character!r}, so it counts as an error"
                findings.warn(message, clip.origin, clip.text)

    def learner(self, config: SpeechConfig, vocabulary: SpeechVocabulary) -> Learner[Clip]:
        from seqwright.tasks.speech.learner import SpeechLearner
        from seqwright.tasks.speech.model import Recogniser

        return SpeechLearner(config, vocabulary, Recogniser(config.model, vocabulary))


class SpeechHead(PretrainedHead[SpeechConfig, Clip, SpeechVocabulary]):
    protocol, class_suffix = AudioEncoder, "CTC"

    def from_pretrained(
        self, checkpoint: Checkpoint, config: SpeechConfig
    ) -> tuple[SpeechVocabulary, Backbone]:
        rate, stride, receptive_field = read_frames(checkpoint)
        if rate != SAMPLE_RATE:
            raise checkpoint.refusal(
                f"It takes audio at {rate} Hz.", f"Supported: {SAMPLE_RATE} Hz."
            )
        alphabet: tuple[str, ...] = ("", " ")
        if checkpoint.has_head(self.class_suffix):
            alphabet = tuple(symbol for symbol, _ in read_symbols(checkpoint))
        order = config.model.lm_order
        vocabulary = SpeechVocabulary(
            alphabet, stride, rate // 2, PRETRAINED_WINDOW, (), order, receptive_field
        )
        return vocabulary, Backbone.of(checkpoint)

    def learner(
        self, config: SpeechConfig, vocabulary: SpeechVocabulary, backbone: Backbone
    ) -> Learner[Clip]:
        from seqwright.tasks.speech.pretrained import PretrainedLearner

        return PretrainedLearner(config, vocabulary, backbone)


class WhisperHead(PretrainedHead[SpeechConfig, Clip, SpeechVocabulary]):
    protocol, class_suffix = Transcriber, "ConditionalGeneration"

    def from_pretrained(
        self, checkpoint: Checkpoint, config: SpeechConfig
    ) -> tuple[SpeechVocabulary, Backbone]:
        generation = checkpoint.read("generation_config.json", required=True)
        tokenizer = read_tokenizer(checkpoint).model_copy(update={"added": {}})  # the time stamps
        backbone = Backbone.of(checkpoint, tokenizer)
        backbone.config.pop("mel_filters", None)
        backbone.config |= {name: value for name, value in generation.items() if value is not None}
        languages = tuple(name.strip("<|>") for name in generation.get("lang_to_id") or ["en"])
        vocabulary = SpeechVocabulary(
            (), 2 * FRAME, SAMPLE_RATE // 2, PRETRAINED_WINDOW, (), 0, languages=languages
        )
        return vocabulary, backbone

    def learner(
        self, config: SpeechConfig, vocabulary: SpeechVocabulary, backbone: Backbone
    ) -> Learner[Clip]:
        from seqwright.tasks.speech.whisper_learner import WhisperLearner

        return WhisperLearner(config, vocabulary, backbone)


def trial_error(learner: Any, vocabulary: SpeechVocabulary, clips: Sequence[Clip]) -> float:
    """A model's word error rate before any training, for `--from auto`."""
    short = [clip for clip in clips if clip.samples <= PRETRAINED_WINDOW] or clips[:1]
    some = short[:: 1 + len(short) // TRIAL_CLIPS]
    return score(some, learner.predictor().predict_examples(some))["wer"].value / 100


def _subsampling(train: Split[Clip]) -> int:
    """The largest factor, 2 to 4, that leaves 95% of clips 25% more frames than CTC needs."""
    factors = sorted(c.samples / FRAME / max(frames_needed(c.transcript) - 1, 0.1) for c in train)
    return int(max(2, min(4, factors[len(factors) // 20] / 1.25)))
