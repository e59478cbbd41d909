"""Reading subtitles, Praat TextGrids and ELAN files: a clip for each cue or interval."""

import html
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.files import read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.speech.audio import media_fragment
from seqwright.tasks.speech.config import SpeechData
from seqwright.tasks.speech.manifests import ManifestEntry
from seqwright.tasks.speech.spelling import normalise

SUFFIXES = (".eaf", ".textgrid", ".srt", ".vtt")
"""If a recording has several, the first is read."""
_USUAL_TIER = re.compile(r"(?i)(utterance|sentence|transcript(ion)?|text|orthography)s?( \d+)?")


class Segment(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None = None


def read_annotations(
    path: Path, recording: Path, name: str, config: SpeechData, findings: Findings
) -> Iterator[ManifestEntry]:
    try:
        if suffix(path) == ".eaf":
            tiers = _elan(path)
        else:
            text = "\n".join(line for _, line in read_lines(path, config.encoding)) + "\n"
            tiers = (
                _textgrid(text) if suffix(path) == ".textgrid" else _cues(text, suffix(path)[1:])
            )
    except (UserError, OSError):
        raise
    except Exception as error:  # the libraries raise all kinds
        cause = f"This is not a whole {path.suffix} file."
        raise UserError(cause, "Open it in its own program, and save it again.", path) from error
    spoken = {name: [s for s in tier if normalise(s.text)] for name, tier in tiers.items()}
    if not any(spoken.values()):
        findings.warn("left out: it has no timed text", Origin(str(path)))
        return
    chosen = decide(_readings({k: v for k, v in spoken.items() if v}, config, path), path)
    findings.decide(path, chosen)
    for start, end, text, speaker in sorted(
        (s for t in chosen.value for s in spoken[t]), key=lambda s: s[:2]
    ):
        part, source = (media_fragment(x, start, end) for x in (name, recording.absolute()))
        yield ManifestEntry(part, source, " ".join(text.split()), Origin(str(path)), speaker)


def _readings(
    tiers: Mapping[str, list[Segment]], config: SpeechData, path: Path
) -> list[Decision[tuple[str, ...]]]:
    """The tiers that may hold the transcript. Others have phones, a translation or notes."""

    def reading(names: list[str], evidence: str) -> Decision[tuple[str, ...]]:
        words = (
            f"a clip for each interval of {' and '.join(names)}"
            if all(names)
            else "a clip for each cue"
        )
        return Decision(
            "columns", tuple(names), words, evidence, f"--text-column '{','.join(names)}'"
        )

    if config.text_column and "" not in tiers:
        asked = (
            [config.text_column] if config.text_column in tiers else config.text_column.split(",")
        )
        if found := [name.strip() for name in asked if name.strip() in tiers]:
            return [reading(found, "--text-column")]
        raise UserError(
            f"There is no tier {config.text_column!r}.", f"It has {', '.join(tiers)}.", path
        )
    if usual := [name for name in tiers if _USUAL_TIER.fullmatch(name)]:
        if all(name[-1].isdigit() for name in usual):  # one for each channel
            return [reading(usual, "by name")]
        return [reading([name], "by name") for name in usual]
    speakers = [tier[0].speaker for tier in tiers.values()]
    if all(speakers) and len({*speakers}) == len(speakers):
        return [reading(list(tiers), "one for each participant")]
    return [reading([name], "") for name in tiers]


def _cues(text: str, format: str) -> dict[str, list[Segment]]:
    """pysubs2 takes all up to the next times for a cue's text, so WebVTT's notes are cut off."""
    import pysubs2

    segments = []
    for event in pysubs2.SSAFile.from_string(text, format, keep_html_tags=True):
        marked = event.plaintext.partition("\n\n")[0] if format == "vtt" else event.plaintext
        voice = re.search(r"<v[.\w]* ([^>]+)>", marked)
        plain = html.unescape(re.sub(r"</?[a-zA-Z\d][^<>]*>|(?m:^- ?)|[♪♫]", "", marked))
        segments.append(Segment(event.start / 1000, event.end / 1000, plain, voice and voice[1]))
    return {"": segments}


def _textgrid(text: str) -> dict[str, list[Segment]]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    return {
        tier["name"]: [Segment(float(a), float(b), label) for a, b, label in tier["entries"]]
        for tier in parseTextgridStr(text)["tiers"]
        if tier["class"] == "IntervalTier"
    }


def _elan(path: Path) -> dict[str, list[Segment]]:
    from pympi import Eaf

    document = Eaf(str(path), suppress_version_warning=True)
    return {
        name: [
            Segment(start / 1000, end / 1000, text or "", speaker)
            for start, end, text, *_ in document.get_annotation_data_for_tier(name)
            if None not in (start, end)
        ]
        for name in document.get_tier_names()
        for speaker in [document.get_parameters_for_tier(name).get("PARTICIPANT") or None]
    }
