"""Feeding the tagger."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from seqwright.shared.contract import Learner, Loss, Serving, Tensor
from seqwright.shared.data.batching import ArrayCache, Arrays, BucketedBatches, Encoded
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.data.recurrence import DocumentFrequencies, distinct
from seqwright.shared.data.vocabulary import UNKNOWN
from seqwright.shared.export.runtime import Export, padded_rows
from seqwright.shared.layers.sequences import lengths_of
from seqwright.shared.text import text_ops
from seqwright.shared.text.word_vectors import WordTable
from seqwright.shared.training.transfer import copy_outputs, copy_weights
from seqwright.tasks.ner import features
from seqwright.tasks.ner.config import NerConfig
from seqwright.tasks.ner.features import Featurizer
from seqwright.tasks.ner.model import Tagger
from seqwright.tasks.ner.predictor import NerPredictor
from seqwright.tasks.ner.records import NerVocabulary, TaggedExample
from seqwright.tasks.ner.scoring import score
from seqwright.tasks.ner.serving import tagger_serving
from seqwright.tasks.ner.token_rules import TokenRules

OUTSIDE_STEP = 0.5
"""In logits."""


class Marginals(NamedTuple):
    example: TaggedExample
    offsets: Sequence[tuple[int, int]]
    path: Sequence[int]
    probabilities: np.ndarray
    """[tokens, tags]."""


class TaggerLearner(Learner[TaggedExample]):
    """All that does not depend on the network, which ends in the layers `emit` and `crf`."""

    def __init__(
        self, config: NerConfig, vocabulary: NerVocabulary, featurizer: Featurizer
    ) -> None:
        self._config, self._vocabulary, self._featurize = config, vocabulary, featurizer

    def warm_start(self, earlier: Self) -> None:
        new, old = self.model, earlier.model
        copy_weights(new, old, skip=new.emit.weights + new.crf.weights)
        tags, earlier_tags = self._vocabulary.tag_set.tags, earlier._vocabulary.tag_set.tags
        copy_outputs(new.emit, tags, old.emit, earlier_tags)
        if tags[: len(earlier_tags)] == earlier_tags:
            kept, transitions = [*range(len(earlier_tags)), -1], new.crf.transitions.numpy()
            transitions[np.ix_(kept, kept)] = old.crf.transitions.numpy()
            new.crf.transitions.assign(transitions)

    def batches(self, train: Split[TaggedExample]) -> BucketedBatches:
        return BucketedBatches(ArrayCache(self.encode(train)), self._config.training)

    def encode(self, train: Split[TaggedExample]) -> Iterator[Encoded]:
        is_partial = any(example.unannotated for example in train)
        is_soft = any(example.probabilities is not None for example in train)
        for chunk in chunks(train, 2048):
            yield from self._encode(chunk, is_partial, is_soft)

    def worst_log_prob(self, example: TaggedExample) -> float:
        """Of the example's own tags, the lowest marginal log-probability."""
        sentences = [ids for _, ids in self._encode([example])]
        chosen = (
            log_probs[np.arange(len(log_probs)), ids["tags"]].min()
            for ids, (_, log_probs) in zip(sentences, self._decode(sentences), strict=True)
        )
        return float(min(chosen, default=0.0))

    def marginals(self, examples: Sequence[TaggedExample]) -> Iterator[Marginals]:
        decoded = self._decode([ids for _, ids in self._encode(examples)])
        tokens = (pair for sentence in decoded for pair in zip(*sentence, strict=True))
        for example, offsets, _ in self._tokens(examples):
            own = list(itertools.islice(tokens, len(offsets)))
            yield Marginals(example, offsets, [tag for tag, _ in own], np.exp([p for _, p in own]))

    def _decode(self, sentences: Sequence[Arrays]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each sentence's best path, and its marginal log-probabilities [words, tags]."""
        sizes, results = [max(map(len, ids.values())) for ids in sentences], {}
        for group in chunks(sorted(range(len(sentences)), key=sizes.__getitem__), 32):
            names = sentences[0].keys() - {"tags"}
            batch = {name: padded_rows([sentences[i][name] for i in group]) for name in names}
            outputs = (part.numpy() for part in self._decode_batch(batch))
            for index, path, log_probs in zip(group, *outputs, strict=True):
                length = len(sentences[index]["words"])
                results[index] = path[:length], log_probs[:length]
        return [results[index] for index in range(len(sentences))]

    @tf.function(reduce_retracing=True, autograph=False)
    def _decode_batch(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        emissions, lengths = self.model(batch), lengths_of(batch["words"])
        return self.model.crf(emissions, lengths), self.model.crf.marginals(emissions, lengths)

    def loss(self, batch: Mapping[str, Tensor], state: Sequence[Tensor]) -> Loss:
        return Loss(self.model.summed_loss(batch), tf.math.count_nonzero(batch["words"]))

    def serving(self) -> Serving:
        return self._serving

    @cached_property
    def _serving(self) -> Serving:
        return tagger_serving(self.model, self._featurize, self._vocabulary)

    def _encode(
        self, examples: Sequence[TaggedExample], is_partial: bool = False, is_soft: bool = False
    ) -> Iterator[Encoded]:
        """The sentences of the examples, cut as the export will cut them."""
        words, tags, starts, owners, soft = [], [], [], [], []
        for example, offsets, opens in self._tokens(examples):
            words += [example.text[start:end] for start, end in offsets]
            spans = example.token_spans(offsets)
            tags += (own := self._vocabulary.tag_set.encode(spans, len(offsets)))
            if is_soft:
                soft.append(self._soft_targets(example, offsets, own))
            starts += opens
            owners += [example] * len(offsets)
        if not words:
            return
        may_cut = self._vocabulary.tag_set.can_open()[tags]  # never inside an entity
        cuts = np.flatnonzero(features.cut_long_sentences(words, starts).numpy() & may_cut)
        ids = self._featurize(tf.constant(words), cuts)
        ids["tags"] = tf.RaggedTensor.from_row_starts(tags, cuts)
        if is_soft:
            ids["probabilities"] = tf.RaggedTensor.from_row_starts(np.concatenate(soft), cuts)
        for first, *sentence in zip(cuts, *map(text_ops.rows, ids.values()), strict=True):
            arrays = dict(zip(ids, sentence, strict=True))
            if is_partial:
                arrays["also_allowed"] = self._vocabulary.tag_set.allowed_outside(
                    owners[first].unannotated
                )[None]
            yield owners[first].origin, arrays

    def _soft_targets(
        self, example: TaggedExample, offsets: Sequence[tuple[int, int]], tags: Sequence[int]
    ) -> np.ndarray:
        """[tokens, tags]: the teacher's probabilities; zeros if the example has true labels."""
        names = self._vocabulary.tag_set.tags
        targets = np.zeros((len(tags), len(names)), np.float32)
        if example.probabilities is not None:
            targets[np.arange(len(tags)), tags] = 1
            token_at = {start: index for index, (start, _) in enumerate(offsets)}
            for start, tag, probability in example.probabilities:
                if start in token_at:  # the student's rules may cut a word elsewhere
                    targets[token_at[start], names.index(tag)] = probability
        return targets

    def _tokens(
        self, examples: Sequence[TaggedExample]
    ) -> Iterator[tuple[TaggedExample, Sequence[tuple[int, int]], list[bool]]]:
        """Each example with its tokens' offsets, and which of them start a sentence."""
        texts = tf.constant(["" if example.tokens else example.text for example in examples])
        tokens = features.tokenize(texts, self._vocabulary.rules)
        opens = tokens.start.with_flat_values(features.sentence_starts(texts, tokens))
        found = *text_ops.code_point_offsets(texts, tokens.start, tokens.end), opens
        for example, start, end, opening in zip(examples, *map(text_ops.rows, found), strict=True):
            if example.tokens:
                yield example, example.tokens, [True] + [False] * (len(example.tokens) - 1)
            else:
                yield example, list(zip(start, end, strict=True)), opening.tolist()


class NerLearner(TaggerLearner):
    def __init__(self, config: NerConfig, vocabulary: NerVocabulary) -> None:
        super().__init__(config, vocabulary, features.WordFeaturizer(vocabulary))
        self.model = Tagger(config.model, vocabulary)

    def word_table(self) -> WordTable:
        return WordTable(
            self._vocabulary.words.entries, self.model.words.embeddings, init_stddev=0.3
        )

    def on_train_end(self, dev: Sequence[TaggedExample], is_trained: bool) -> None:
        """Where new text is full of unseen names, precision is high and recall low. So lower the
        score of O, step by step, while F1 on `dev` gains more than its standard error."""
        if self._vocabulary.tag_set.plain:
            return
        predictor = NerPredictor(Export(self.serving().signatures), self._config, self._vocabulary)

        def resampled_f1() -> np.ndarray:
            return np.array(list(score(dev, predictor.predict_examples(dev))["f1"].resampled()))

        bias, before = self.model.emit.bias, resampled_f1()
        while True:
            kept = bias.numpy()
            bias.assign(kept - OUTSIDE_STEP * (np.arange(len(kept)) == 0))
            gains = (after := resampled_f1()) - before
            if gains.mean() <= gains.std():
                bias.assign(kept)
                return
            before = after

    def encode(self, train: Split[TaggedExample]) -> Iterator[Encoded]:
        """Keep training off the rows of words and characters that only one example has."""
        words, characters = token_frequencies(train, self._vocabulary.rules)
        frozen_words = words.frozen_ids(self._vocabulary.words)
        frozen_characters = characters.frozen_ids(self._vocabulary.characters)
        for origin, ids in super().encode(train):
            spelling = np.where(frozen_characters[ids["characters"]], UNKNOWN, ids["characters"])
            yield origin, {**ids, "characters": spelling, "frozen": frozen_words[ids["words"]]}


def token_frequencies(
    train: Split[TaggedExample], rules: TokenRules
) -> tuple[DocumentFrequencies, DocumentFrequencies]:
    """Of the words and of the characters, in the form that features give them."""
    words, characters = DocumentFrequencies(), DocumentFrequencies()
    for chunk in chunks(distinct(train), 2048):
        tokens = [e.words or [e.text[a:b] for a, b in rules.offsets(e.text)] for e in chunk]
        flat = tf.constant([token for row in tokens for token in row], tf.string)
        for found, each in (words, features.word_key(flat)), (characters, features.spelling(flat)):
            documents = tf.RaggedTensor.from_row_lengths(each, list(map(len, tokens)))
            found.update(
                map(bytes.decode, row) for row in text_ops.rows(documents.merge_dims(1, -1))
            )
    return words, characters
