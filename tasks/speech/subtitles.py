"""Timed words as SubRip and WebVTT subtitles."""

import html
from collections.abc import Iterator, Sequence

from seqwright.tasks.speech.records import Transcript, Word
from seqwright.tasks.speech.spelling import is_unspaced

CUE_CHARACTERS = 42
CUE_SECONDS = 6.0
PAUSE = 1.0
"""A gap of more than this many seconds between words starts a new cue."""
LINGER = 0.7
"""Seconds that a cue stays after its last word, unless the next one is due."""


def as_srt(answer: Transcript) -> str:
    return "".join(
        f"{number}\n{_timestamp(start, ',')} --> {_timestamp(end, ',')}\n{text}\n\n"
        for number, (start, end, text) in enumerate(_cues(answer.words), start=1)
    )


def as_vtt(answer: Transcript) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timestamp(start, '.')} --> {_timestamp(end, '.')}\n{html.escape(text, quote=False)}\n\n"
        for start, end, text in _cues(answer.words)
    )


def _cues(words: Sequence[Word]) -> Iterator[tuple[float, float, str]]:
    cue: list[Word] = []
    for word in words:
        if cue and (
            word.start - cue[-1].end > PAUSE
            or word.end - cue[0].start > CUE_SECONDS
            or len(_text([*cue, word])) > CUE_CHARACTERS
        ):
            yield cue[0].start, min(cue[-1].end + LINGER, word.start), _text(cue)
            cue = []
        cue.append(word)
    if cue:
        yield cue[0].start, cue[-1].end, _text(cue)


def _text(cue: Sequence[Word]) -> str:
    text = cue[0].word
    for word in cue[1:]:
        text += word.word if is_unspaced(text[-1]) and is_unspaced(word.word) else f" {word.word}"
    return text


def _timestamp(seconds: float, decimal_mark: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    whole, fraction = divmod(milliseconds, 1000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{whole:02}{decimal_mark}{fraction:03}"
