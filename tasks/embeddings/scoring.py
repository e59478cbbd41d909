"""Scoring word vectors on analogies, rated pairs and held-out text; and the baseline."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from seqwright.shared.contract import Evaluation, Scorer
from seqwright.shared.data.examples import Split, chunks
from seqwright.shared.data.vocabulary import RESERVED, UNKNOWN
from seqwright.shared.export.runtime import Export
from seqwright.shared.metrics.bootstrap import Metric, ratio
from seqwright.tasks.embeddings.config import EmbeddingsConfig
from seqwright.tasks.embeddings.records import EmbeddingsVocabulary, Item, ItemResult

BASELINE_PASSAGES, BASELINE_WORDS, BASELINE_CONTEXTS = 100_000, 100_000, 10_000
"""Size limits of the baseline, whose co-occurrence counts are held in memory."""

Solver = Callable[[Sequence[Sequence[int]]], Sequence[str]]
"""From the ids of a, b and c to the word nearest to b - a + c."""


@dataclass(frozen=True)
class Evaluator:
    vocabulary: EmbeddingsVocabulary
    units: np.ndarray
    """A vector of length 1 for each id."""
    solve: Solver
    scored_words: int

    def evaluate(self, items: Sequence[Item]) -> list[ItemResult]:
        questions = {item.text: self._question(item) for item in items if item.kind == "analogy"}
        asked = {text: ids[:3] for text, ids in questions.items() if ids}
        answers = dict(zip(asked, self.solve(list(asked.values())), strict=True))
        results = []
        for item in items:
            if item.kind == "passage":
                results.append(self._cohesion(item))
            elif item.kind == "similarity":
                results.append(self._similarity(item))
            elif word := answers.get(item.text):
                is_correct = word.casefold() == item.gold_text().casefold()
                results.append(ItemResult(item.text, 1, word, float(is_correct)))
            else:
                results.append(ItemResult(item.text))
        return results

    def _question(self, item: Item) -> list[int]:
        ids = list(map(self.vocabulary.find, item.text.split()))
        return ids if all(UNKNOWN < i < RESERVED + self.scored_words for i in ids) else []

    def _similarity(self, item: Item) -> ItemResult:
        one, other = map(self.vocabulary.find, item.text.split())
        if not all(UNKNOWN < i < len(self.units) for i in (one, other)):
            return ItemResult(item.text)
        return ItemResult(item.text, 1, value=round(float(self.units[one] @ self.units[other]), 6))

    def _cohesion(self, item: Item) -> ItemResult:
        """Count the words that are closer to the next word than to a control of similar
        frequency."""
        ids = self.vocabulary.encode(item.text)
        ids = ids[(ids >= self.vocabulary.first_content_word) & (ids < len(self.units) - 1)]
        words, following = ids[:-1], ids[1:]
        mask = (words != following) & (words != following + 1)
        margins = np.sum(
            self.units[words] * (self.units[following] - self.units[following + 1]), axis=1
        )
        return ItemResult(item.text, int(mask.sum()), value=float(np.sum(margins[mask] > 0)))


def unit_vectors(export: Export, vocabulary: EmbeddingsVocabulary) -> np.ndarray:
    words = ["", "", *vocabulary.words.entries]
    return normalised(export.call("vectors", text=words)["vector"])


def normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def evaluator_for(export: Export, vocabulary: EmbeddingsVocabulary, scored_words: int) -> Evaluator:
    def solve(questions: Sequence[Sequence[int]]) -> list[str]:
        spelt = ([vocabulary.words.entries[i - RESERVED] for i in ids] for ids in questions)
        sums = [f"{b} - {a} + {c}" for a, b, c in spelt]
        rows = export.rows("nearest", text=sums, count=1, among=scored_words)
        return [row["neighbours"][0].decode() for row in rows]

    return Evaluator(vocabulary, unit_vectors(export, vocabulary), solve, scored_words)


def baseline_evaluator(
    train: Split[Item], vocabulary: EmbeddingsVocabulary, config: EmbeddingsConfig
) -> Evaluator:
    from seqwright.tasks.embeddings.cooccurrence import count_pairs, ppmi_vectors

    size, scored = min(len(vocabulary.words), BASELINE_WORDS), config.decoding.scored_words
    sample = itertools.islice(train, 0, None, -(-len(train) // BASELINE_PASSAGES))
    passages = (vocabulary.encode(item.text) for item in sample)
    window_weights = 1 - np.arange(config.model.window) / config.model.window
    counts = count_pairs(passages, (size, min(size, BASELINE_CONTEXTS)), window_weights)
    units = normalised(ppmi_vectors(counts, config.model.word_size))
    candidates = units[: RESERVED + scored]

    def solve(questions: Sequence[Sequence[int]]) -> Iterator[str]:
        for ids in map(np.array, chunks(questions, 256)):
            a, b, c = (ids := ids.clip(max=len(candidates) - 1)).T
            cosines = (units[b] - units[a] + units[c]) @ candidates.T
            np.put_along_axis(cosines, ids, -np.inf, axis=1)
            yield from (vocabulary.words.entries[i] for i in cosines[:, RESERVED:].argmax(axis=1))

    return Evaluator(vocabulary, units, lambda questions: list(solve(questions)), scored)


def score(items: Sequence[Item], results: Sequence[ItemResult]) -> dict[str, Metric]:
    """The metrics of each kind of item present, with the other kinds masked out."""
    kinds = np.array([item.kind for item in items])
    covered, values = np.array([(result.covered, result.value) for result in results]).T
    metrics = {}
    if (mask := kinds == "analogy").any():
        description = "percent of the covered analogies whose nearest word is the right one"
        metrics["analogy"] = ratio(values * mask, covered * mask, description)
        metrics["coverage"] = ratio(covered * mask, mask, "percent of analogies with known words")
    if (mask := kinds == "similarity").any():
        metrics["similarity"] = spearman(items, values, mask & (covered > 0))
        name = "similarity_coverage" if "coverage" in metrics else "coverage"
        metrics[name] = ratio(covered * mask, mask, "percent of rated pairs with known words")
    if (mask := kinds == "passage").any():
        description = (
            "percent of words in held-out text that are nearer to the next word than to an equally "
            "common one, leaving out the commonest; 50 is chance"
        )
        metrics["cohesion"] = ratio(values * mask, covered * mask, description)
    return metrics


def spearman(items: Sequence[Item], cosines: np.ndarray, mask: np.ndarray) -> Metric:
    """Spearman's correlation per file, averaged. Built from sums, so it can be bootstrapped."""
    from scipy.stats import rankdata

    files, ratings = np.array([i.section for i in items]), np.array([i.rating for i in items])
    names = np.unique(files[mask])
    terms = np.zeros((len(items), len(names), 6))
    for column, name in enumerate(names):
        rows = mask & (files == name)
        x, y = rankdata(cosines[rows]), rankdata(ratings[rows])
        terms[rows, column] = np.stack([np.ones_like(x), x, y, x * x, y * y, x * y], axis=1)

    def mean_correlation(sums: np.ndarray) -> float:
        n, x, y, xx, yy, xy = sums.T
        spread = np.sqrt(np.maximum((n * xx - x * x) * (n * yy - y * y), 1e-9))
        return 100 * np.sum((n * xy - x * y) / spread) / max(len(names), 1)

    description = (
        "Spearman's correlation of cosines with people's ratings, times 100; mean of the files"
    )
    return Metric(terms, mean_correlation, description)


Scored: TypeAlias = Evaluation[EmbeddingsConfig, Item, EmbeddingsVocabulary, ItemResult]


class EmbeddingsScorer(Scorer[EmbeddingsConfig, Item, EmbeddingsVocabulary, ItemResult]):
    baseline_name = "the singular vectors of a table of word pairs' positive mutual information"
    score = staticmethod(score)

    def metric_names(self, vocabulary: EmbeddingsVocabulary) -> list[str]:
        return ["analogy", "similarity", "cohesion", "coverage", "similarity_coverage"]

    def baseline(self, evaluation: Scored) -> list[ItemResult]:
        evaluator = baseline_evaluator(evaluation.train, evaluation.vocabulary, evaluation.config)
        return evaluator.evaluate(evaluation.examples)
