"""SRT and WebVTT. Only the cues' texts are replaced: subtitle libraries would renumber the cues,
and drop their settings and the notes between them."""

import re
from collections.abc import Sequence
from pathlib import Path

from seqwright.shared.errors import UserError
from seqwright.tasks.translation.formats.base import Document, Text, Unit

LINE_LENGTH = 42
_CUE = re.compile(r"^[ \t]*[\d:.,]+ *--> *[\d:.,]+.*\n((?:(?!\d+ *\n.*-->|.*-->).*\S.*\n)*)", re.M)
_LEAD = r"(?:\{\\[^}]*\})*(?:(?:<[^<>]*>)*[-–—] *)?"
"""Positioning, and the dash of a speaker."""
_TURN = re.compile(rf"({_LEAD})(.+(?:\n(?!(?:<[^<>]*>)*[-–—]|<v ).+)*)")
_MARKUP = re.compile(r"<[^<>]*>|\{[^{}]*\}")


def read_document(path: Path, encoding: str) -> Document:
    text = Text.read(path, encoding)
    if not (cues := list(_CUE.finditer(text.content))):
        raise UserError("It has no cues.", "Give an SRT or a WebVTT file.", path)
    units, spans, line, counted = [], [], 1, 0
    for cue in cues:
        line, counted = line + text.content.count("\n", counted, cue.start(1)), cue.start(1)
        turns = list(_TURN.finditer(text.content, *cue.span(1)))
        units += [Unit(line, " ".join(turn[2].split())) for turn in turns]
        spans += [(*turn.span(2), len(turns) == 1) for turn in turns]

    def render(translations: Sequence[str | None], language: str | None) -> str:
        pairs = zip(spans, translations, strict=True)
        return text.edited([(a, b, new and _laid_out(new, alone)) for (a, b, alone), new in pairs])

    return Document(units, render)


def _laid_out(text: str, may_wrap: bool) -> str:
    """One line or, if that is too long, two of about equal length."""

    def length(line: str) -> int:
        return len(_MARKUP.sub("", line))

    text = text.replace("-->", "--\u2060>")
    outside_markup = _MARKUP.sub(lambda match: "x" * len(match[0]), text)
    spaces = [match.start() for match in re.finditer(" ", outside_markup[:1000])]
    if not (may_wrap and spaces and length(text) > LINE_LENGTH):
        return text
    cut = min(spaces, key=lambda at: max(length(text[:at]), length(text[at + 1 :])))
    return f"{text[:cut]}\n{text[cut + 1 :]}"
