"""Writing a transcript as subtitles, as a Praat TextGrid or as an ELAN file."""

import html
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from seqwright.tasks.speech.records import Transcript, Word
from seqwright.tasks.speech.spelling import joined
from seqwright.tasks.speech.subtitles import PAUSE, cues

Interval = tuple[int, int, str]
"""From and to in milliseconds, and a text."""


def utterances(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """The runs of words between long pauses."""
    first = 0
    for after in range(1, len(words) + 1):
        if after == len(words) or words[after].start - words[after - 1].end > PAUSE:
            yield words[first:after]
            first = after


def _subtitles(answer: Transcript, format: str) -> str:
    import pysubs2

    file = pysubs2.SSAFile()
    for start, end, lines, channel in cues(answer.words):
        # A word joiner keeps a player from taking the text for a tag, an escape or a time.
        text = "\n".join(lines).replace("\\", "\\\u2060").replace("-->", "--\u2060>")
        if format == "vtt":
            text = (f"<v Channel {channel}>" if channel else "") + html.escape(text, quote=False)
        else:
            text = text.replace("<", "<\u2060")
        file.append(pysubs2.SSAEvent(round(1000 * start), round(1000 * end), text))
    return file.to_string(format, keep_ssa_tags=True)


def _tiers(answer: Transcript) -> dict[str, list[Interval]]:
    tiers = {}
    for channel in sorted({word.channel or 0 for word in answer.words}) or [0]:
        words = [word for word in answer.words if (word.channel or 0) == channel]
        lines = [Word(joined(cue.lines), cue.start, cue.end) for cue in cues(words)]
        for name, parts in (("utterances", lines), ("words", words)):
            tiers[f"{name} {channel}" if channel else name] = list(_intervals(parts))
    return tiers


def _intervals(words: Sequence[Word]) -> Iterator[Interval]:
    """Neither format takes an empty interval, or two that overlap."""
    end = 0
    for word in words:
        start = max(round(1000 * word.start), end)
        end = max(round(1000 * word.end), start + 1)
        yield start, end, word.word


def _textgrid(answer: Transcript) -> str:
    from praatio import textgrid

    tiers = _tiers(answer)
    last = max((tier[-1][1] for tier in tiers.values() if tier), default=1) / 1000
    grid = textgrid.Textgrid(0, last)
    for name, intervals in tiers.items():
        entries = [(start / 1000, end / 1000, text) for start, end, text in intervals]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, last))
    return _saved(lambda path: grid.save(path, "long_textgrid", includeBlankSpaces=True))


def _elan(answer: Transcript) -> str:
    from pympi import Eaf

    document = Eaf(author="Seqwright")
    document.remove_tier("default")
    if answer.text:
        document.add_linked_file(name := Path(answer.text).name, f"./{name}", "audio/*")
    for name, intervals in _tiers(answer).items():
        document.add_tier(name)
        for interval in intervals:
            document.add_annotation(name, *interval)
    return _saved(document.to_file)


def _saved(save: Callable[[str], object]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        save(str(path := Path(folder, "document")))
        return path.read_text(encoding="utf-8")


WRITERS: dict[str, Callable[[Transcript], str]] = {
    ".srt": lambda answer: _subtitles(answer, "srt"),
    ".vtt": lambda answer: _subtitles(answer, "vtt"),
    ".textgrid": _textgrid,
    ".eaf": _elan,
}
