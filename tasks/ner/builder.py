"""The tagger's tags, token rules and words: from the data, from a checkpoint, or from both."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.contract import Builder, Learner, PretrainedHead
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.recurrence import DocumentFrequencies, distinct
from seqwright.shared.data.vocabulary import EMPTY, nfkc_casefold
from seqwright.shared.errors import Origin, UserError
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.models.protocols import TextEncoder
from seqwright.shared.models.registry import Backbone
from seqwright.shared.tokenizers.reading import read_tokenizer
from seqwright.shared.training.transfer import merge_labels
from seqwright.tasks.ner.config import NerConfig
from seqwright.tasks.ner.records import NerVocabulary, TaggedExample
from seqwright.tasks.ner.tags import TagSet, are_span_tags, is_span_tag, to_spans
from seqwright.tasks.ner.token_rules import TokenRules

MAX_TAGS = 1000

_TITLES = ("Dr", "Jr", "Mr", "Mrs", "Ms", "Prof", "St")


class NerBuilder(Builder[NerConfig, TaggedExample, NerVocabulary]):
    vocabulary_type = NerVocabulary

    def extend_vocabulary(
        self, known: NerVocabulary | None, train: Split[TaggedExample], config: NerConfig
    ) -> NerVocabulary:
        found, rules = _survey(train)
        if not known:
            return NerVocabulary(found, rules, EMPTY, EMPTY)
        is_kept = known.tag_set.plain == found.plain and not config.training.new_head
        labels = known.tag_set.labels if is_kept else ()
        tag_set = TagSet(merge_labels(labels, found.labels), found.plain)
        return replace(known, tag_set=tag_set, rules=rules, lenient=False)

    def finalize_vocabulary(
        self, vocabulary: NerVocabulary, train: Split[TaggedExample], config: NerConfig
    ) -> NerVocabulary:
        from seqwright.tasks.ner.learner import token_frequencies

        words, characters = token_frequencies(train, vocabulary.rules)
        return replace(
            vocabulary,
            words=vocabulary.words.extended(words.vocabulary(config.model.words)),
            characters=vocabulary.characters.extended(characters.vocabulary(config.model.words)),
        )

    def labels(self, vocabulary: NerVocabulary) -> Sequence[str]:
        return vocabulary.tag_set.labels

    def check(
        self, split: Split[TaggedExample], vocabulary: NerVocabulary, findings: Findings
    ) -> None:
        for doubt in vocabulary.tag_set.warnings():
            findings.warn(doubt, Origin(""))
        for example in split:
            if example.plain != vocabulary.tag_set.plain:
                cause = "Span tags such as B-PER are mixed with plain tags."
                remedy = "Use one kind; see --tag-column or, with --from, --set new_head=true."
                raise UserError(cause, remedy, example.origin)
            for label in sorted({s.label for s in example.spans} - {*vocabulary.tag_set.labels}):
                findings.unknown_label(label, example.origin)
            if not example.tokens:
                edges = {edge for token in vocabulary.rules.offsets(example.text) for edge in token}
                if any(not {span.start, span.end} <= edges for span in example.spans):
                    problem = "a span cuts a token: training widens it, and scoring counts a miss"
                    findings.warn(problem, example.origin)

    def learner(self, config: NerConfig, vocabulary: NerVocabulary) -> Learner[TaggedExample]:
        from seqwright.tasks.ner.learner import NerLearner

        return NerLearner(config, vocabulary)


class NerHead(PretrainedHead[NerConfig, TaggedExample, NerVocabulary]):
    protocol, class_suffix = TextEncoder, "TokenClassification"

    def from_pretrained(
        self, checkpoint: Checkpoint, config: NerConfig
    ) -> tuple[NerVocabulary, Backbone]:
        tags = checkpoint.labels if checkpoint.has_head(self.class_suffix) else []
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
        tag_set = TagSet(tuple(dict.fromkeys(labels)), plain)
        vocabulary = NerVocabulary(tag_set, TokenRules(_TITLES), EMPTY, EMPTY, lenient)
        return vocabulary, Backbone.of(checkpoint, read_tokenizer(checkpoint))

    def learner(
        self, config: NerConfig, vocabulary: NerVocabulary, backbone: Backbone
    ) -> Learner[TaggedExample]:
        from seqwright.tasks.ner.pretrained import PretrainedLearner

        return PretrainedLearner(config, vocabulary, backbone)


def add_words(vocabulary: NerVocabulary, words: Sequence[str], config: NerConfig) -> NerVocabulary:
    keys = (re.sub("[1-9]", "0", nfkc_casefold(word)) for word in words)  # as `features.word_key`
    return replace(vocabulary, words=vocabulary.words.extended_to(keys, config.model.words))


def _survey(train: Split[TaggedExample]) -> tuple[TagSet, TokenRules]:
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
