"""The tagger's tags, token rules and words: from the data, from a checkpoint, or from both."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from seqwright.shared.console import say
from seqwright.shared.data.examples import Split
from seqwright.shared.data.recurrence import DocumentFrequencies, distinct
from seqwright.shared.data.vocabulary import EMPTY
from seqwright.shared.errors import UserError
from seqwright.shared.pretrained.checkpoint import Checkpoint
from seqwright.shared.pretrained.encoder_spec import EncoderSpec
from seqwright.shared.pretrained.inheriting import merged_labels
from seqwright.shared.runtime import start_tensorflow
from seqwright.tasks.ner.records import NerVocabulary, Tagged
from seqwright.tasks.ner.tags import TagSet, are_span_tags, is_span_tag, to_spans
from seqwright.tasks.ner.token_rules import TokenRules

MAX_TAGS = 1000

_TITLES = ("Dr", "Jr", "Mr", "Mrs", "Ms", "Prof", "St")


def learnt(train: Split[Tagged]) -> NerVocabulary:
    return NerVocabulary(*_survey(train), EMPTY, EMPTY)


def converted(checkpoint: Checkpoint, has_head: bool) -> NerVocabulary:
    tags = checkpoint.labels if has_head else []
    plain = not are_span_tags(Counter(tags))
    if not plain and (odd := [tag for tag in tags if not is_span_tag(tag)]):
        cause = f"Its tag {odd[0]!r} is no span tag, unlike the others."
        raise checkpoint.refusal(cause, "Supported: IOB, BIOES and plain tags.")
    labels = tags if plain else [span.label for tag in tags for span in to_spans([tag])]
    if plain and "O" in tags:  # entities without prefixes, in which a run of one tag is a span
        plain, labels = False, [tag for tag in tags if tag != "O"]
    if tags and not plain and "O" not in tags:
        raise checkpoint.refusal(
            "It has span tags but no O.", "Supported: IOB, BIOES and plain tags."
        )
    lenient = not plain and not any(tag[:2].upper() in ("E-", "L-", "E_", "L_") for tag in tags)
    tag_set, base = TagSet(tuple(dict.fromkeys(labels)), plain), EncoderSpec.of(checkpoint)
    return NerVocabulary(tag_set, TokenRules(_TITLES), EMPTY, EMPTY, base, lenient)


def adapted(earlier: NerVocabulary, train: Split[Tagged]) -> NerVocabulary:
    found, rules = _survey(train)
    known = earlier.tag_set.labels if earlier.tag_set.plain == found.plain else ()
    if earlier.tag_set.labels and not {*known} & {*found.labels}:
        say("The data has none of the model's labels, so the model gets a new head.")
    tag_set = TagSet(merged_labels(known, found.labels), found.plain)
    return replace(earlier, tag_set=tag_set, rules=rules, lenient=False)


def with_tokens(known: NerVocabulary, train: Split[Tagged], limit: int) -> NerVocabulary:
    start_tensorflow()
    from seqwright.tasks.ner.learner import token_frequencies

    words, characters = token_frequencies(train, known.rules)
    return replace(
        known,
        words=known.words.extended(words.vocabulary(limit)),
        characters=known.characters.extended(characters.vocabulary(limit)),
    )


def _survey(train: Split[Tagged]) -> tuple[TagSet, TokenRules]:
    first, labels = next(iter(train)), {label for example in train for label in example.labels}
    tag_set = TagSet(tuple(sorted(labels)), first.plain)
    if not 2 <= len(tag_set.tags) <= MAX_TAGS:
        raise UserError(
            f"The training data has {len(tag_set.tags):,} tags, not 2 to {MAX_TAGS:,}.",
            "Check that it is labelled, and that --tag-column names the right column.",
            Path(first.origin.file),
        )
    tokens = DocumentFrequencies(example.words for example in distinct(train))
    return tag_set, TokenRules.learn(tokens) if tokens.counts else TokenRules()
