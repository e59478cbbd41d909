"""Markdown. The text of paragraphs, headings and table cells is replaced where it stands."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from seqwright.tasks.translation.formats.base import Document, Text, Unit
from seqwright.tasks.translation.literals import marked

_DESTINATION = r"\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]"
_MARKUP = re.compile(
    rf"(?P<label>\[(?P<name>[^\[\]]*)\](?:\[\]|(?![(\[])))|!?\[|\](?:{_DESTINATION})"
    r"|\\[^\w\s]|\*+|~~|(?<![^\W_])_+|_+(?![^\W_])|\$\$.+?\$\$"
)
_LEAD = re.compile(r"\[[ xX]\] +|\[![A-Z]+\]|\[\^[^\]]+\]: *|: +")
"""Of a task, an alert, a footnote or a definition."""
_DIRECTIVE = re.compile(
    r""":::|!!!|\?\?\?|=== "|--8<--|\{%.*%\}$|import .* from ['"]|export \w+ .*="""
)
"""A line that a site generator reads, such as the start of an admonition."""


def read_document(path: Path, encoding: str) -> Document:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin
    from mdit_py_plugins.front_matter import front_matter_plugin

    text, found = Text.read(path, encoding), dict[str, dict[str, object]]()
    parser = MarkdownIt().enable("table").use(front_matter_plugin).use(dollarmath_plugin)
    tokens = parser.disable("inline").parse(text.content, found)
    labels, starts = {label.casefold() for label in found.get("references", ())}, text.line_starts()
    units, spans, headings, done = list[Unit](), [], [], 0
    for before, token in pairwise(tokens):
        if token.type != "inline" or not token.map:
            continue
        is_cell = before.type in ("th_open", "td_open")
        content = token.content.replace("|", r"\|") if is_cell else token.content
        for number, lines in _runs(content.split("\n"), token.map[0]):
            first, last = number, number + len(lines) - 1
            # A cell is the next of its row. Any other text ends its line, after the block's marks.
            find = text.content.find if is_cell else text.content.rfind
            start = find(lines[0], max(starts[first], done), starts[first + 1])
            end = find(lines[-1], max(starts[last], start), starts[last + 1])
            if min(start, end) >= 0:
                done = end + len(lines[-1])
                if before.type == "heading_open":
                    headings.append(len(units))
                units.append(Unit(number + 1, _protected(" ".join(lines), labels)))
                spans.append((start, done, is_cell))

    def render(translations: Sequence[str | None], language: str | None) -> str:
        anchors = {
            _anchor(units[i].text): _anchor(translations[i] or units[i].text) for i in headings
        }
        relinked = (
            new and re.sub(r"(?<=\]\(#)[^\s)]+", lambda m: anchors.get(m[0], m[0]), new)
            for new in translations
        )
        pairs = zip(spans, relinked, strict=True)
        return text.edited([(a, b, new and _escaped(new, cell)) for (a, b, cell), new in pairs])

    return Document(units, render)


def _runs(lines: Sequence[str], number: int) -> Iterator[tuple[int, list[str]]]:
    """The lines between hard line breaks, stripped, and the number of the first."""
    run = list[str]()
    for index, line in enumerate([*lines, ":::"]):
        is_directive, lead = _DIRECTIVE.match(line.lstrip()), _LEAD.match(line.lstrip())
        if run and (is_directive or lead or lines[index - 1].endswith(("  ", "\\"))):
            yield number + index - len(run), run
            run = []
        stripped = line.lstrip()[lead.end() if lead else 0 :].removesuffix("\\").strip()
        if stripped and not is_directive:
            run.append(stripped)


def _protected(text: str, labels: Collection[str]) -> str:
    def protect(match: re.Match[str]) -> str:
        if (name := match["name"]) is None or name.startswith("^"):
            return marked(match[0])
        # The text of a shortcut link is also its label, which has to stay.
        closer = f"][{name}]" if name.casefold() in labels else match[0][1 + len(name) :]
        return f"{marked('[')}{_protected(name, labels)}{marked(closer)}"

    return _MARKUP.sub(protect, text)


def _anchor(heading: str) -> str:
    """As GitHub makes it."""
    plain = re.sub(rf"\](?:{_DESTINATION})|<[^<>]*>", "", heading)
    return re.sub(r"[^\w -]", "", plain.lower()).replace(" ", "-")


def _escaped(text: str, is_cell: bool) -> str:
    """So that it opens no other block or cell."""
    if is_cell:
        return re.sub(r"(?<!\\)\|", r"\\|", text)
    return re.sub(r"^(\d+(?=[.)] )|(?=[-+] |#+ |>))", r"\1\\", text)
