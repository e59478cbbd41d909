"""The captioner's vocabulary and the spec of its image encoder."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from seqwright.shared.contract import Builder, Learner
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.vocabulary import RESERVED, Vocabulary
from seqwright.shared.errors import UserError
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.tasks.captions.config import CaptionsConfig
from seqwright.tasks.captions.records import (
    BOUNDARY,
    MAX_WORDS,
    CaptionsVocabulary,
    ImageExample,
    ResNetSpec,
    words_of,
)

RANDOM = ResNetSpec("random", (64, 64), (1, 1), False, (0.5,) * 3, (0.25,) * 3)
EMPTY_VOCABULARY = CaptionsVocabulary(Vocabulary((BOUNDARY,), RESERVED + 1), 0)

_RESNETS = {  # each one's blocks, and whether they are bottlenecks
    "resnet18": ((2, 2, 2, 2), False),
    "resnet34": ((3, 4, 6, 3), False),
    "resnet50": ((3, 4, 6, 3), True),
}


class CaptionsBuilder(Builder[CaptionsConfig, ImageExample, CaptionsVocabulary]):
    vocabulary_type = CaptionsVocabulary

    def extend_vocabulary(
        self, known: CaptionsVocabulary | None, train: Split[ImageExample], config: CaptionsConfig
    ) -> CaptionsVocabulary:
        known = known or EMPTY_VOCABULARY
        counts, longest = Counter[str](), 0
        for words in (words_of(caption) for example in train for caption in example.captions):
            if len(words) <= MAX_WORDS:
                counts.update(words)
                longest = max(longest, len(words))
        # Rare words are not learnt, and each word makes every step slower.
        found = Vocabulary.from_counts(
            counts, config.model.words, min_count=5 if counts.total() > 100_000 else 2
        )
        if not found.entries:
            cause = f"No word occurs twice in captions of up to {MAX_WORDS} words."
            raise UserError(cause, "Give more captions.", Path(next(iter(train)).origin.file))
        return replace(
            known, words=known.words.extended(found), longest=max(longest, known.longest)
        )

    def finalize_vocabulary(
        self, vocabulary: CaptionsVocabulary, train: Split[ImageExample], config: CaptionsConfig
    ) -> CaptionsVocabulary:
        encoder = vocabulary.encoder or encoder_spec(config.model.image_encoder)
        return replace(vocabulary, encoder=encoder)

    def check(
        self, split: Split[ImageExample], vocabulary: CaptionsVocabulary, findings: Findings
    ) -> None:
        for example in split:
            if any(len(words_of(caption)) > MAX_WORDS for caption in example.captions):
                message = f"a caption of over {MAX_WORDS} words is scored but not trained on"
                findings.warn(message, example.origin, example.text)

    def learner(
        self, config: CaptionsConfig, vocabulary: CaptionsVocabulary
    ) -> Learner[ImageExample]:
        from seqwright.tasks.captions.learner import CaptionsLearner

        return CaptionsLearner(config, vocabulary)


def encoder_spec(source: str) -> ResNetSpec:
    if source == RANDOM.source:
        return RANDOM
    checkpoint = Checkpoint.find(source)
    if checkpoint.config.get("architecture") not in _RESNETS:
        remedy = f"image_encoder can be timm's {', '.join(_RESNETS)}."
        raise checkpoint.refusal("It is not a supported image encoder.", remedy)
    checkpoint.fetch()
    blocks, bottleneck = _RESNETS[checkpoint.config["architecture"]]
    stated = checkpoint.config["pretrained_cfg"]
    where = str(checkpoint) if checkpoint.revision else source
    filters = (64, 128, 256, 512)
    return ResNetSpec(where, filters, blocks, bottleneck, (*stated["mean"],), (*stated["std"],))
