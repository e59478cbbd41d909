"""Cutting running text into examples."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from seqwright.shared.errors import Origin

PASSAGE = 1000
"""About this many characters make one example."""

_PIECES = re.compile(rf"(?s).{{1,{PASSAGE}}}(?:\s|\Z)|.{{{PASSAGE}}}").findall


def passages_of(lines: Iterable[tuple[Origin, str]]) -> Iterator[tuple[Origin, str]]:
    """Joined, they are the file in NFC. They end with a line or, in a long line, with a word."""
    text, start = "", Origin("")
    for origin, line in lines:
        for piece in _PIECES(unicodedata.normalize("NFC", line) + "\n"):
            start = start if text else origin
            text += piece
            if len(text) >= PASSAGE:
                yield start, text
                text = ""
    if text:
        yield start, text
