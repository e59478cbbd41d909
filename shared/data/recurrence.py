"""Document frequencies, for keeping features of a single example out of the model.

A word that occurs in one example may be a name or a card number. An export must not list it, nor
hold a weight that only it has updated, since an attacker could hash or look up a guess and find
that weight.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

from seqwright.shared.data.examples import E
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.data.vocabulary import RESERVED, Vocabulary

MIN_EXAMPLES = 2

Feature = TypeVar("Feature", bound=Hashable)


def distinct(examples: Iterable[E]) -> Iterator[E]:
    """Deduplicate examples by input, ignoring labels, letter case and spacing."""
    seen = set()
    for example in examples:
        if (digest := fingerprint(example.dedup_key)) not in seen:
            seen.add(digest)
            yield example


class DocumentFrequencies(Generic[Feature]):
    """How many examples have each feature. A document is the features of a `distinct` example."""

    def __init__(self, documents: Iterable[Iterable[Feature]] = ()) -> None:
        self.counts = Counter[Feature]()
        self.recurring = set[Feature]()
        self.update(documents)

    def update(self, documents: Iterable[Iterable[Feature]]) -> None:
        for features in map(set, documents):
            self.counts.update(features)
            self.recurring.update(x for x in features if self.counts[x] >= MIN_EXAMPLES)

    def recurring_mask(self, features: np.ndarray) -> np.ndarray:
        """A boolean mask of the features that occur in at least `MIN_EXAMPLES` examples."""
        found = map(self.recurring.__contains__, features.ravel().tolist())
        return np.fromiter(found, bool).reshape(features.shape)

    def vocabulary(self: "DocumentFrequencies[str]", limit: int) -> Vocabulary:
        return Vocabulary.from_counts(self.counts, limit, MIN_EXAMPLES)

    def frozen_ids(self, vocabulary: Vocabulary) -> np.ndarray:
        """A mask of the ids whose embeddings stay frozen because their entries do not recur.

        They came from word vectors or an earlier run, and must not reveal whether one example has
        them.
        """
        return np.array([False] * RESERVED + [x not in self.recurring for x in vocabulary.entries])
