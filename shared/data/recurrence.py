"""Document frequencies, for keeping features of a single example out of the model.

A word that occurs in one example may be a name or a card number. An export must not list it, nor
hold a weight that only it has updated, since an attacker could hash or look up a guess and find
that weight.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from seqwright.shared.data.examples import E
from seqwright.shared.data.splitting import fingerprint
from seqwright.shared.data.vocabulary import RESERVED, Vocabulary

MIN_EXAMPLES = 2


def distinct(examples: Iterable[E]) -> Iterator[E]:
    """Deduplicate examples by input, ignoring labels, letter case and spacing."""
    seen = set()
    for example in examples:
        if (digest := fingerprint(example.dedup_key)) not in seen:
            seen.add(digest)
            yield example


class DocumentFrequencies:
    """How many examples have each word. A document is the words of a `distinct` example."""

    def __init__(self, documents: Iterable[Iterable[str]] = ()) -> None:
        self.counts = Counter[str]()
        self.recurring = set[str]()
        self.update(documents)

    def update(self, documents: Iterable[Iterable[str]]) -> None:
        for features in map(set, documents):
            self.counts.update(features)
            self.recurring.update(x for x in features if self.counts[x] >= MIN_EXAMPLES)

    def vocabulary(self, limit: int) -> Vocabulary:
        return Vocabulary.from_counts(self.counts, limit, MIN_EXAMPLES)

    def frozen_ids(self, vocabulary: Vocabulary) -> np.ndarray:
        """A mask of the ids whose embeddings stay frozen because their entries do not recur.

        They came from word vectors or an earlier run, and must not reveal whether one example has
        them.
        """
        return np.array([False] * RESERVED + [x not in self.recurring for x in vocabulary.entries])


def recurring_ids(chunks: Iterable[np.ndarray]) -> np.ndarray:
    """The sorted ids, such as hashes, that at least `MIN_EXAMPLES` examples have.

    A chunk lists the ids of some `distinct` examples, each once for every example that has it.
    """
    capped = [np.zeros(0, np.int64)]
    for chunk in chunks:
        ids, counts = np.unique(chunk, return_counts=True)
        capped.append(np.repeat(ids, np.minimum(counts, MIN_EXAMPLES)))
    ids, counts = np.unique(np.concatenate(capped), return_counts=True)
    return ids[counts >= MIN_EXAMPLES]


def is_among(ids: np.ndarray, sorted_ids: np.ndarray) -> np.ndarray:
    """As `np.isin`, which would sort both at every call."""
    return np.searchsorted(sorted_ids, ids, "right") > np.searchsorted(sorted_ids, ids)
