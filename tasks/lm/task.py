"""The `lm` task."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from seqwright.shared.contract import Learner, Task
from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Source
from seqwright.shared.data.vocabulary import UNKNOWN, Vocabulary
from seqwright.shared.errors import UserError
from seqwright.shared.export.calling import Export
from seqwright.shared.metrics import Metric
from seqwright.shared.report.blocks import Section
from seqwright.shared.runtime import start_keras
from seqwright.tasks.lm import report, scoring
from seqwright.tasks.lm.config import LmConfig
from seqwright.tasks.lm.named_sets import NAMED_SETS
from seqwright.tasks.lm.reading import cut_in_order, read_passages
from seqwright.tasks.lm.records import (
    NEWLINE,
    UNKNOWN_WORD,
    Continuation,
    LmVocabulary,
    Passage,
    Surprise,
    Tokenizer,
)
from seqwright.tasks.lm.report import Scored


class Lm(Task[LmConfig, Passage, LmVocabulary, Surprise]):
    name = "lm"
    summary = "A language model, which continues and scores text."
    folder = Path(__file__).parent
    named_sets = NAMED_SETS
    example_input = "The"
    baseline_name = "an n-gram model with Kneser-Ney smoothing"
    length_unit = "characters"
    word_size = "embedding_size"
    config_type, example_type, vocabulary_type = LmConfig, Passage, LmVocabulary

    def read(self, source: Source, config: LmConfig, findings: Findings) -> Iterator[Passage]:
        return read_passages(source, config.data, findings)

    def cut(
        self, examples: Split[Passage], missing: Sequence[str], config: LmConfig
    ) -> Iterable[tuple[str, Passage]]:
        if next(iter(examples)).is_item:
            return super().cut(examples, missing, config)
        return cut_in_order(examples, missing, between_words=config.model.unit == "word")

    def vocabulary(self, train: Split[Passage], config: LmConfig) -> LmVocabulary:
        tokenizer = Tokenizer(config.model.unit == "word", config.data.pretokenized)
        is_list, counts = next(iter(train)).is_item, Counter[str]()
        for passage in train:
            counts.update(tokenizer(passage.text + NEWLINE * is_list))
        # A model must meet unknown words in training. If the text marks none, its rarest will do.
        min_count = 2 if tokenizer.by_words and UNKNOWN_WORD not in counts else 1
        total = counts.total()
        del counts[UNKNOWN_WORD]
        known = Vocabulary.of(counts, config.model.vocabulary, min_count)
        if NEWLINE not in known.entries:
            known = Vocabulary((*known.entries, NEWLINE), known.first_rare)
        if config.model.softmax != "hierarchical":
            return LmVocabulary(tokenizer, known, is_list)
        of_known = [counts[token] for token in known.entries]
        return LmVocabulary(tokenizer, known, is_list, (0, total - sum(of_known), *of_known))

    def adapted(
        self, earlier: LmVocabulary, train: Split[Passage], config: LmConfig
    ) -> LmVocabulary:
        found = self.vocabulary(train, config)
        if earlier.counts:  # the tree has no room for new tokens
            return replace(earlier, is_list=found.is_list)
        return replace(found, tokens=earlier.tokens.extended(found.tokens))

    def with_words(
        self, vocabulary: LmVocabulary, words: Sequence[str], config: LmConfig
    ) -> LmVocabulary:
        if not vocabulary.tokenizer.by_words:
            raise UserError(
                "A model of characters has no use for word vectors.", "Add --recipe words."
            )
        return vocabulary

    def check(self, split: Split[Passage], vocabulary: LmVocabulary, findings: Findings) -> None:
        unknown = total = 0
        for passage in split:
            if passage.is_item != vocabulary.is_list:
                cause = "A list of items is mixed with running text."
                raise UserError(cause, "Give --layout text or --layout list.", passage.origin)
            ids = vocabulary.encode(passage.text)
            unknown, total = unknown + ids.count(UNKNOWN), total + len(ids)
        if unknown:
            file = next(iter(split)).origin.file
            findings.note(f"{file}: {unknown:,} of {total:,} tokens count as the unknown token.")

    def learner(self, config: LmConfig, vocabulary: LmVocabulary) -> Learner[Passage]:
        from seqwright.tasks.lm.learner import LmLearner

        return LmLearner(config, vocabulary)

    def predict(self, export: Export, texts: Sequence[str], config: LmConfig) -> list[Continuation]:
        count, first_seed = config.decoding.samples, config.decoding.seed
        drawn = export.rows(
            "generate",
            text=[text for text in texts for _ in range(count)],
            seed=[*range(first_seed, first_seed + count)] * len(texts),
            **config.decoding.model_dump(exclude={"samples", "seed"}),
        )
        answers = []
        for index, scored in enumerate(export.rows("score", text=list(texts))):
            first, *more = (r["continuation"].decode() for r in drawn[index * count :][:count])
            answers.append(
                Continuation(texts[index], first, more, round(float(scored["log_prob"]), 4))
            )
        return answers

    def attempt(
        self, export: Export, examples: Sequence[Passage], config: LmConfig
    ) -> list[Surprise]:
        texts, contexts = [p.text for p in examples], [p.context for p in examples]
        rows = export.rows("score_after", text=texts, context=contexts)
        return [
            Surprise(text, -float(row["log_prob"]), int(row["length"]))
            for text, row in zip(texts, rows, strict=True)
        ]

    def baseline(self, evaluation: Scored) -> list[Surprise]:
        return scoring.ngram_baseline(evaluation.train, evaluation.examples, evaluation.vocabulary)

    def metric_names(self, vocabulary: LmVocabulary) -> list[str]:
        return ["loss", "bits_per_char", "perplexity"]

    def score(
        self, examples: Sequence[Passage], predictions: Sequence[Surprise]
    ) -> dict[str, Metric]:
        return scoring.score(examples, predictions)

    def sections(self, evaluation: Scored) -> Iterable[Section]:
        start_keras()
        import keras

        keras.utils.set_random_seed(evaluation.config.training.seed)
        return report.sections(evaluation, self.learner(evaluation.config, evaluation.vocabulary))
