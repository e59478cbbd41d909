"""The one spelling that transcripts have in training and in scoring."""

import unicodedata

import regex

from seqwright.shared.text.patterns import SPACE, UNSPACED

_REMARK = regex.compile(r"<[^<>]*>|\[[^\[\]]*\]|\+\+\w+\+\+")  # <sil>, [laughs], ++NOISE++
_UNSPOKEN = regex.compile(rf"(?![%&#@]|(?<=\w)'\w|(?<=\d)[.,:]\d)[\p{{P}}\p{{Cc}}<>|{SPACE}]")
_WORD = regex.compile(f"[{UNSPACED}]|[^ {UNSPACED}]+")


def normalise(transcript: str) -> str:
    """Lower case, without remarks in brackets, and with a space for punctuation."""
    text = regex.sub("[’ʼ´]", "'", transcript.replace("\xad", ""))
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").lower()
    return " ".join(_UNSPOKEN.sub(" ", _REMARK.sub(" ", text)).split())


def words(transcript: str) -> list[str]:
    """In a script that writes no spaces, each character counts as a word."""
    return _WORD.findall(transcript)


def stands_alone(symbol: str) -> bool:
    return bool(regex.fullmatch(f"[{UNSPACED}]", symbol))
