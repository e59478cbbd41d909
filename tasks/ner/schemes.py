"""Finding the sequences of tags that a file's own scheme forbids."""

from collections.abc import Sequence

from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import Origin
from seqwright.tasks.ner.tags import to_spans

_FAULTS = {
    "opens": "illegal tags: an entity opens with an I or an E, which is read as a B",
    "closes": "illegal tags: an entity lacks its closing E, and is read as if it had one",
}


class SchemeCheck:
    """IOB1 opens entities with I, and IOB2 never closes them. So either is a fault only in a file
    in which most entities do otherwise."""

    def __init__(self) -> None:
        self._entities = 0
        self._unmarked: dict[str, list[Origin]] = {end: [] for end in _FAULTS}

    def add(self, tags: Sequence[str], origins: Sequence[Origin]) -> None:
        for start, end, _ in to_spans(tags):
            self._entities += 1
            if tags[start][0].upper() not in "BSU":
                self._unmarked["opens"].append(origins[start])
            if tags[end - 1][0].upper() not in "ELSU":
                self._unmarked["closes"].append(origins[end - 1])

    def report(self, findings: Findings) -> None:
        for end, origins in self._unmarked.items():
            for origin in origins if len(origins) < self._entities / 2 else ():
                findings.warn(_FAULTS[end], origin)
