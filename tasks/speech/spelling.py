"""Transcript normalisation, shared by training and scoring."""

import unicodedata

import regex

from seqwright.shared.text.patterns import SPACE, UNSPACED

_ANNOTATION = regex.compile(r"<[^<>]*>|\[[^\[\]]*\]|\+\+\w+\+\+")  # <sil>, [laughs], ++NOISE++
_PUNCTUATION = regex.compile(rf"(?![%&#@]|(?<=\w)'\w|(?<=\d)[.,:]\d)[\p{{P}}\p{{Cc}}<>|{SPACE}]")
_WORD = regex.compile(f"[{UNSPACED}]|[^ {UNSPACED}]+")


def normalise(transcript: str) -> str:
    """Lower-case, drop bracketed annotations, and replace punctuation by spaces."""
    text = regex.sub("[’ʼ´]", "'", transcript.replace("\xad", ""))
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").lower()
    return " ".join(_PUNCTUATION.sub(" ", _ANNOTATION.sub(" ", text)).split())


def words(transcript: str) -> list[str]:
    """Split into words for WER. In a script without spaces, each character is a word."""
    return _WORD.findall(transcript)


def is_unspaced(symbol: str) -> bool:
    return bool(regex.fullmatch(f"[{UNSPACED}]", symbol))
