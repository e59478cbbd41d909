"""Converting between spans and tag sequences: IOB1, IOB2, BIOES and their variants."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqwright.shared.errors import Origin, UserError, quoted

OUTSIDE = "O"
_SPAN_TAG = re.compile(r"[BIESLU]|(?i:[BIESLUM])[-_].+")
"""BILOU's L and U are BIOES's E and S, and BMES's M is its I."""
_BARE_LABEL = "ENTITY"


class Span(NamedTuple):
    """A labelled half-open range [start, end), in tokens or in characters."""

    start: int
    end: int
    label: str


def are_span_tags(tags: Counter[str]) -> bool:
    """Whether tags encode spans (BIO-style), as opposed to plain tags such as parts of speech.

    A large majority is enough, so that one mistyped tag does not change how the file is read.
    """
    if tags.keys() <= {"B", "I", OUTSIDE}:
        return True
    fitting = sum(count for tag, count in tags.items() if is_span_tag(tag))
    return fitting > 0.75 * tags.total() and any(is_span_tag(tag) and tag[1:] for tag in tags)


def is_span_tag(tag: str) -> bool:
    return tag == OUTSIDE or bool(_SPAN_TAG.fullmatch(tag))


def to_spans(tags: Sequence[str]) -> list[Span]:
    """Decode tags in any scheme to spans. As in conlleval, an I can also open a span."""
    spans: list[Span] = []
    is_open = False
    for position, tag in enumerate(tags):
        prefix, label = tag[:1].upper(), tag[2:] or _BARE_LABEL
        if is_open and prefix in "IELM" and spans[-1].label == label:
            spans[-1] = spans[-1]._replace(end=position + 1)
        elif tag != OUTSIDE:
            spans.append(Span(position, position + 1, label))
        is_open = prefix in "BIM"
    return spans


def token_spans(tags: Sequence[str], plain: bool) -> list[Span]:
    return [Span(i, i + 1, tag) for i, tag in enumerate(tags)] if plain else to_spans(tags)


def require_span_tag(tag: str, origin: Origin) -> None:
    if not is_span_tag(tag):
        cause = f"{quoted(tag)} is not a span tag, unlike most in the file."
        raise UserError(cause, "Write O, or a tag such as B-PER or I-PER.", origin)


@dataclass(frozen=True)
class TagSet:
    """The model's output tags. Entities use BIOES, whose explicit ends are easier to learn."""

    labels: tuple[str, ...]
    plain: bool

    @cached_property
    def tags(self) -> list[str]:
        if self.plain:
            return list(self.labels)
        return [OUTSIDE] + [f"{prefix}-{label}" for label in self.labels for prefix in "BIES"]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {tag: index for index, tag in enumerate(self.tags)}

    def encode(self, spans: Iterable[Span], length: int) -> list[int]:
        """The tag ids of `length` tokens. A plain tag is a span of one token."""
        ids = [0] * length
        for start, end, label in spans:
            prefixes = "S" if end - start == 1 else "B" + "I" * (end - start - 2) + "E"
            ids[start:end] = [self._ids[label if self.plain else f"{p}-{label}"] for p in prefixes]
        return ids

    def allowed_outside(self, unannotated: Collection[str]) -> np.ndarray:
        """A mask of the tags that a token annotated O may really have: those of `unannotated`."""
        return np.array([label in unannotated for label in self.label_of_each()])

    def warnings(self) -> Iterator[str]:
        if self.plain and OUTSIDE in self.labels:
            yield "O counts as a plain tag. To find entities, write I-PER for PER."
        for one, other in itertools.combinations(self.labels, 2):
            if one.casefold() == other.casefold():
                yield f"{one!r} and {other!r} count as two labels. Is one mistyped?"

    def can_open(self) -> np.ndarray:
        """A mask of the tags that do not continue a span."""
        return np.array([self.plain or tag[0] in "OBS" for tag in self.tags])

    def label_of_each(self) -> list[str]:
        """For each tag: its label, or "" for O."""
        return self.tags if self.plain else [tag[2:] for tag in self.tags]

    def in_iob2(self) -> list[str]:
        """Each tag in IOB2, the scheme shown to users."""
        shown = {"S": "B", "E": "I"}
        return [tag if self.plain else shown.get(tag[0], tag[0]) + tag[1:] for tag in self.tags]

    def legal_transitions(self) -> list[list[bool]]:
        """The mask of allowed transitions [from, to]. The last index is start and end, like O."""
        tags = [*self.tags, OUTSIDE]
        return [[self.plain or _may_follow(before, after) for after in tags] for before in tags]


def _may_follow(before: str, after: str) -> bool:
    if before[0] in "BI":
        return after[0] in "IE" and before[2:] == after[2:]
    return after[0] in "OBS"
