"""Transcript normalisation, shared by training and scoring."""

import unicodedata
from collections.abc import Iterable

import regex

from seqwright.shared.text.patterns import SPACE, UNSPACED

_ANNOTATION = regex.compile(r"<[^<>]*>|\[[^\[\]]*\]|\+\+\w+\+\+")  # <sil>, [laughs], ++NOISE++
_PUNCTUATION = regex.compile(rf"(?![%&#@]|(?<=\w)'\w|(?<=\d)[.,:]\d)[\p{{P}}\p{{Cc}}<>|{SPACE}]")
_WORD = regex.compile(f"[{UNSPACED}]|[^ {UNSPACED}]+")
_WRITTEN_WORD = regex.compile(rf"\p{{Ps}}*[{UNSPACED}][\p{{M}}\p{{Po}}\p{{Pe}}]*|[^ {UNSPACED}]+")
_TIGHT = regex.compile(f"[{UNSPACED}\u3001-\u301f\uff01-\uff1f]")  # with their punctuation


def normalise(transcript: str) -> str:
    """Lower-case, drop bracketed annotations, and replace punctuation by spaces."""
    text = regex.sub("[’ʼ´]", "'", transcript.replace("\xad", ""))
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").lower()
    return " ".join(_PUNCTUATION.sub(" ", without_remarks(text)).split())


def without_remarks(text: str) -> str:
    return _ANNOTATION.sub(" ", text)


def words(transcript: str) -> list[str]:
    """Split into words for WER. In a script without spaces, each character is a word."""
    return _WORD.findall(transcript)


def is_unspaced(symbol: str) -> bool:
    return bool(regex.fullmatch(f"[{UNSPACED}]", symbol))


def written_words(text: str) -> list[str]:
    """The words with their spelling and their punctuation."""
    return _WRITTEN_WORD.findall(" ".join(text.split()))


def joined(parts: Iterable[str]) -> str:
    """With a space between two parts, unless their script has none."""
    text = ""
    for part in filter(None, parts):
        is_tight = not text or (_TIGHT.match(text[-1]) and _TIGHT.match(part[0]))
        text += part if is_tight else f" {part}"
    return text
