"""The recogniser's alphabet and frame rate: from the data, from a checkpoint, or from both."""

import math
import statistics
from dataclasses import replace
from pathlib import Path

from seqwright.shared.data.examples import Split
from seqwright.shared.errors import UserError
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.tasks.speech.config import SpeechModel
from seqwright.tasks.speech.records import (
    FRAME,
    LONGEST_TRAINED,
    SAMPLE_RATE,
    Clip,
    SpeechVocabulary,
    Wav2Vec2Spec,
    frames_needed,
)

LM_CHARACTERS = 2_000_000
PRETRAINED_WINDOW = 30 * SAMPLE_RATE


def learnt(train: Split[Clip], config: SpeechModel) -> SpeechVocabulary:
    stride = FRAME * (config.subsampling or _subsampling(train))
    top = min(statistics.median_low(clip.rate for clip in train), SAMPLE_RATE) // 2
    return adapted(SpeechVocabulary(("", " "), stride, top, 0, (), config.lm_order), train, config)


def converted(checkpoint: Checkpoint, config: SpeechModel) -> SpeechVocabulary:
    stated, features = checkpoint.config, checkpoint.read("preprocessor_config.json")
    features |= checkpoint.read("processor_config.json").get("feature_extractor", {})
    checkpoint.require(hidden_act=["gelu"], feat_extract_activation=["gelu"], layer_norm_eps=[1e-5])
    if (rate := features.get("sampling_rate", SAMPLE_RATE)) != SAMPLE_RATE:
        raise checkpoint.refusal(f"It takes audio at {rate} Hz.", f"Supported: {SAMPLE_RATE} Hz.")
    spec = Wav2Vec2Spec(
        tuple(zip(stated["conv_dim"], stated["conv_kernel"], stated["conv_stride"], strict=True)),
        convolution_bias=stated["conv_bias"],
        norm_each_convolution=stated["feat_extract_norm"] == "layer",
        norm_first=stated["do_stable_layer_norm"],
        normalise_input=features.get("do_normalize", True),
        position_size=stated["num_conv_pos_embeddings"],
        position_groups=stated["num_conv_pos_embedding_groups"],
        layers=stated["num_hidden_layers"],
        heads=stated["num_attention_heads"],
        units=stated["hidden_size"],
        feed_units=stated["intermediate_size"],
    )
    alphabet = tuple(symbol for symbol, _ in head_symbols(checkpoint)) or ("", " ")
    stride = math.prod(stated["conv_stride"])
    return SpeechVocabulary(
        alphabet, stride, SAMPLE_RATE // 2, PRETRAINED_WINDOW, (), config.lm_order, spec
    )


def head_symbols(checkpoint: Checkpoint) -> list[tuple[str, int]]:
    """Our symbols in order, each with its output in the checkpoint's head. The head also has
    outputs such as <s> and <unk>, which no transcript holds."""
    if not checkpoint.has_head("CTC"):
        return []
    ids = checkpoint.read("vocab.json", required=True)
    space = checkpoint.read("tokenizer_config.json").get("word_delimiter_token", "|")
    space, blank = ids[space if space in ids else " "], checkpoint.config["pad_token_id"]
    letters = [
        (token.lower(), index)
        for token, index in sorted(ids.items(), key=lambda item: item[1])
        if index not in (blank, space) and not (len(token) > 2 and token[0] in "<[")
    ]
    return [("", blank), (" ", space), *letters]


def adapted(earlier: SpeechVocabulary, train: Split[Clip], config: SpeechModel) -> SpeechVocabulary:
    characters = {character for clip in train for character in clip.transcript}
    longest = max((clip.samples for clip in train if not earlier.flaw(clip)), default=0)
    if not (longest and characters):
        raise UserError(
            f"No clip can be trained on: each is over {LONGEST_TRAINED} seconds long, too short "
            "for its transcript, or without words.",
            "For long recordings, list their sentences with the columns start and end.",
            Path(next(iter(train)).origin.file),
        )
    every = 1 + sum(len(clip.transcript) for clip in train) // LM_CHARACTERS
    return replace(
        earlier,
        alphabet=(*earlier.alphabet, *sorted(characters - {*earlier.alphabet})),
        longest=max(earlier.longest, longest),
        transcripts=tuple(clip.transcript for clip in train.sample(len(train) // every)),
        lm_order=config.lm_order,
    )


def _subsampling(train: Split[Clip]) -> int:
    """The most that leaves nearly every clip a quarter more frames than its transcript needs."""
    room = sorted(c.samples / FRAME / max(frames_needed(c.transcript) - 1, 0.1) for c in train)
    return int(max(2, min(4, room[len(room) // 20] / 1.25)))
