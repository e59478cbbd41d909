"""Reading a file's tags as spans, and finding the sequences that its own scheme forbids."""

from collections import Counter
from collections.abc import Sequence

from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import Origin, UserError, quoted
from seqwright.tasks.ner.tags import Span, are_span_tags, require_span_tag, to_spans, token_spans

_WARNINGS = {
    "opens": "illegal tags: an entity opens with an I or an E, which is read as a B",
    "closes": "illegal tags: an entity lacks its closing E, and is read as if it had one",
}


class SchemeCheck:
    """Warns of entities without an opening B or a closing E, if most in the file have one.

    Neither is an error in itself: IOB1 opens entities with I, and IOB2 has no E.
    """

    def __init__(self) -> None:
        self._entities = 0
        self._unmarked: dict[str, list[Origin]] = {end: [] for end in _WARNINGS}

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
                findings.warn(_WARNINGS[end], origin)


class TagReader:
    """Converts one file's tags, whose frequencies are `counts`, to spans.

    Hugging Face data sets store a tag as its index in `names`. Without `names`, only 0 and 1 are
    accepted.
    """

    def __init__(self, counts: Counter[str], names: Sequence[str], where: Origin) -> None:
        are_numbers = bool(counts) and all(tag.removeprefix("-").isdecimal() for tag in counts)
        self._names = {str(index): name for index, name in enumerate(names)} if are_numbers else {}
        if are_numbers and not names and not counts.keys() <= {"0", "1"}:
            shown = ", ".join(sorted(counts, key=int)[:9])
            raise UserError(
                f"The tags are numbers ({shown}), and the file does not say what they stand for.",
                "List the names of 0, 1, 2 and so on, as in --tag-names O,B-PER,I-PER. "
                "If the numbers are the tags, list them: --tag-names 0,1,2.",
                where,
            )
        if self._names and (unnamed := sorted(counts.keys() - self._names)):
            cause = f"The tag {quoted(unnamed[0])} has no name among the {len(names)} given."
            raise UserError(cause, "Give --tag-names a name for each number from 0.", where)
        self.plain = not are_span_tags(Counter({self._name(t): n for t, n in counts.items()}))
        self._scheme = SchemeCheck()

    @property
    def kind(self) -> str:
        return "plain" if self.plain else "span"

    def spans(self, tags: Sequence[str], origins: Sequence[Origin]) -> list[Span]:
        """One sentence's spans, in token offsets."""
        tags = list(map(self._name, tags))
        for tag, origin in zip(tags, origins, strict=True):
            if not tag:
                raise UserError("The token has no tag.", "Give each token one, such as O.", origin)
            if not self.plain:
                require_span_tag(tag, origin)
        if not self.plain:
            self._scheme.add(tags, origins)
        return token_spans(tags, self.plain)

    def report(self, findings: Findings) -> None:
        self._scheme.report(findings)

    def _name(self, tag: str) -> str:
        return self._names.get(tag, tag)
