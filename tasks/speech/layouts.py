"""Corpus layouts: Common Voice, LibriSpeech, LJSpeech, Sphinx, FSDD and plain folders."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.files import first_lines, read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import (
    PROSE,
    TABLE_SUFFIXES,
    format_of,
    known_format,
    other_kind,
    refuse_other_kind,
)
from seqwright.shared.data.records import Records, Source
from seqwright.shared.data.rows import Row
from seqwright.shared.data.sources import data_entries, data_files, splits_in
from seqwright.shared.data.split_names import Splits, split_named, splits_among
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.speech import annotations
from seqwright.tasks.speech.audio import SUFFIXES
from seqwright.tasks.speech.config import SpeechData
from seqwright.tasks.speech.manifests import ManifestEntry, find_audio, read_manifest, sibling_audio
from seqwright.tasks.speech.spelling import normalise

_COMMON_VOICE_LISTS = ("validated.tsv", "invalidated.tsv")
_DIGITS = "zero one two three four five six seven eight nine".split()
_DIGIT_FILE = re.compile(r"(\d)_([a-z]+)_(\d+)\.(wav|flac)")
_DIGIT_SPLITS = {"train": "takes 5 and up", "test": "takes 0 to 4"}
"""The Free Spoken Digit Dataset has its splits in one folder, so these stand for paths in it."""


def locate(path: Path, findings: Findings) -> Splits:
    if not path.is_dir():
        return splits_in(path, findings)
    entries = data_entries(path)
    if lists := sorted(path.glob("etc/*.fileids")):
        return splits_among(lists, path, findings) or {"train": [path / "etc"]}
    if len(entries) == 1 and entries[0].is_dir() and not split_named(entries[0].name):
        return locate(entries[0], findings)
    if entries and all(_DIGIT_FILE.fullmatch(entry.name) for entry in entries):
        return {split: [path / name] for split, name in _DIGIT_SPLITS.items()}
    tables = [entry for entry in entries if suffix(entry) in TABLE_SUFFIXES]
    if {table.name for table in tables} & {*_COMMON_VOICE_LISTS}:
        return _common_voice(path, tables, findings)
    candidates = tables or [entry for entry in entries if entry.is_dir()]
    return splits_among(candidates, path, findings) or {"train": [path]}


def read_entries(source: Source, config: SpeechData, findings: Findings) -> Iterator[ManifestEntry]:
    if isinstance(source, Records):
        yield from read_manifest(source, config, findings)
    elif source.name in _DIGIT_SPLITS.values():
        yield from _spoken_digits(source.parent, is_test=source.name == _DIGIT_SPLITS["test"])
    elif source.is_dir():
        yield from _folder(source, config, findings)
    elif suffix(source) in SUFFIXES:
        yield from _with_sidecars([source], source.parent, config, findings)
    elif suffix(source) in annotations.SUFFIXES and not config.format:
        if not (name := sibling_audio(source)):
            remedy = f"Put it beside this file, as {source.stem}.mp3 or the like."
            cause = f"By its name this is {other_kind(source)}, but its recording is missing."
            raise UserError(cause, remedy, source)
        yield from annotations.read_annotations(
            source, source.with_name(name), name, config, findings
        )
    elif suffix(source) in (".fileids", ".transcription"):
        yield from _sphinx(source, config)
    elif source.name.endswith(".trans.txt"):
        yield from _librispeech(source, config)
    elif source.name == "validated.tsv":
        yield from _validated(source, config, findings)
    elif _has_ljspeech_lines(source, config):
        yield from _ljspeech(source, config, findings)
    else:
        yield from read_manifest(source, config, findings)


def _common_voice(folder: Path, tables: Sequence[Path], findings: Findings) -> Splits:
    """Common Voice's splits, skipping its lists of rejected and unvalidated clips."""
    present = {table.name: table for table in tables}
    train = "train.tsv" if "train.tsv" in present else "validated.tsv"
    names = {"train": train, "dev": "dev.tsv", "test": "test.tsv"}
    splits = {split: [present.pop(name)] for split, name in names.items() if name in present}
    if not splits:
        cause = "This Common Voice folder has neither train.tsv nor validated.tsv."
        raise UserError(cause, "To train on unchecked clips, give their list to --data.", folder)
    for name in present:
        findings.unused(folder, "Common Voice's other lists", name)
    return splits


def _validated(path: Path, config: SpeechData, findings: Findings) -> Iterator[ManifestEntry]:
    """Read Common Voice's validated.tsv without the dev and test clips, which it also lists."""
    lists = filter(Path.is_file, [path.with_name("dev.tsv"), path.with_name("test.tsv")])
    held_out = {entry.name for file in lists for entry in read_manifest(file, config, Findings())}
    for entry in read_manifest(path, config, findings):
        if entry.name in held_out:
            findings.warn("left out: also in dev.tsv or test.tsv", entry.origin)
        else:
            yield entry


def _folder(path: Path, config: SpeechData, findings: Findings) -> Iterator[ManifestEntry]:
    files = list(data_files(path))
    recordings = [file for file in files if suffix(file) in SUFFIXES]
    read = {*map(_sidecar, recordings)}
    others = [file for file in files if other_kind(file, ["a recording"]) and file not in read]
    for file in others:
        findings.unused(path, "files of other kinds", file.relative_to(path))
    lists = [file for file in files if file.name.endswith((".trans.txt", ".fileids"))]
    if not lists and any(read):
        findings.decide(path, format_of("text", "", "recordings with a transcript beside each"))
        yield from _with_sidecars(recordings, path, config, findings)
        return
    lists = lists or [file for file in files if suffix(file) in TABLE_SUFFIXES]
    if unchecked := [file for file in lists if file.name in _COMMON_VOICE_LISTS]:
        cause = "This is a part of a Common Voice corpus."
        raise UserError(cause, "Give --data the folder that it is in.", unchecked[0])
    if not lists:
        for file in others:
            refuse_other_kind(file, [*PROSE, "an image"])
        remedy = "List paths and transcripts, or put subtitles or a .txt beside each recording."
        raise UserError("There are no transcripts in this folder.", remedy, path)
    unlisted = {str(file.absolute()): file for file in recordings}
    for entry in (entry for file in lists for entry in read_entries(file, config, findings)):
        unlisted.pop(entry.source.partition("#t=")[0], None)
        yield entry
    for file in unlisted.values():
        findings.unused(path, "recordings without a transcript", file.relative_to(path))


def _sidecar(recording: Path) -> Path | None:
    """One with times comes before plain text. Subtitles may be named like `talk.en.srt`."""
    for ending in (*annotations.SUFFIXES, ".txt"):
        spellings = dict.fromkeys([ending, ending.upper(), ending.replace("textgrid", "TextGrid")])
        names = (stem + each for stem in (recording.stem, recording.name) for each in spellings)
        if file := next(filter(Path.is_file, map(recording.with_name, names)), None):
            return file
    tagged = _tagged_subtitles(recording.parent, recording.parent.stat().st_mtime_ns)
    if len(found := tagged.get(recording.stem, [])) > 1:
        cause = f"It has subtitles in several languages, such as {found[0].name}."
        raise UserError(
            cause, f"Rename the spoken one to {recording.stem}{found[0].suffix}.", recording
        )
    return next(iter(found), None)


@functools.lru_cache(maxsize=1)
def _tagged_subtitles(folder: Path, version: int) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for file in data_entries(folder):
        if name := re.fullmatch(r"(.+)\.[a-z]{2,3}(-\w+)?\.(srt|vtt)", file.name):
            found[name[1]].append(file)
    return found


def _with_sidecars(
    recordings: list[Path], root: Path, config: SpeechData, findings: Findings
) -> Iterator[ManifestEntry]:
    """Read recordings with a transcript beside each. For a .txt file, a subfolder names the
    speaker, unless its name is the transcript."""
    for file in recordings:
        name = file.relative_to(root)
        if not (text := _sidecar(file)):
            findings.warn(
                "left out: no subtitles or .txt file beside it", Origin(str(root)), str(name)
            )
            continue
        if suffix(text) in annotations.SUFFIXES:
            yield from annotations.read_annotations(text, file, str(name), config, findings)
            continue
        transcript = " ".join(line for _, line in read_lines(text, config.encoding))
        folder = name.parts[0] if name.parent.name else None
        speaker = None if normalise(folder or "") == normalise(transcript) else folder
        yield ManifestEntry(str(name), str(file.absolute()), transcript, Origin(str(root)), speaker)


def _librispeech(path: Path, config: SpeechData) -> Iterator[ManifestEntry]:
    """Lines of `SPEAKER-CHAPTER-NUMBER TRANSCRIPT`, beside their recordings."""
    for origin, line in _nonblank_lines(path, config):
        name, _, transcript = line.partition(" ")
        source = str(find_audio(path.parent, name))
        yield ManifestEntry(name, source, transcript, origin, name.partition("-")[0])


def _has_ljspeech_lines(path: Path, config: SpeechData) -> bool:
    format = known_format(path, config)
    if config.format or config.header == "yes" or (format and format.value not in ("csv", "tsv")):
        return False
    return bool(re.match(r"[\w./-]*\d[\w./-]*\|", first_lines(path, config.encoding, 1)[0]))


def _ljspeech(path: Path, config: SpeechData, findings: Findings) -> Iterator[ManifestEntry]:
    """Lines of `NAME|TEXT` and perhaps more cells. Quotes in them are not special."""
    sample = [line.split("|") for line in first_lines(path, config.encoding, 500)]
    text = decide(_transcript_columns(sample, config.text_column, path), path)
    findings.decide(path, format_of("ljspeech", "by its first line", "LJSpeech's lines"), text)
    others = [c for c in range(1, max(map(len, sample))) if c not in text.value]
    speaker = others[0] if len(others) == 1 and _are_speakers(sample, others[0]) else None
    if speaker:
        findings.decide(path, Decision("columns", speaker, f"speaker from column {speaker + 1}"))
    elif others:
        findings.note(f"{path}: columns not used: {', '.join(str(c + 1) for c in others)}.")
    for origin, line in _nonblank_lines(path, config):
        row = Row(line.split("|"), origin)
        transcript = next(filter(str.strip, map(row.__getitem__, text.value)), "")
        who = row[speaker].strip() or None if speaker else None
        yield ManifestEntry(row[0], str(find_audio(path.parent, row[0])), transcript, origin, who)


def _transcript_columns(
    sample: Sequence[Sequence[str]], requested: str | None, path: Path
) -> list[Decision[tuple[int, ...]]]:
    """Candidates for the transcript column, each a tuple of columns to try in turn.

    LJSpeech's third column is its second with the numbers spelt out, but other corpora put a
    speaker into either.
    """

    def reading(columns: tuple[int, ...], evidence: str) -> Decision[tuple[int, ...]]:
        number = columns[0] + 1
        words = f"transcript from column {number}"
        return Decision("columns", columns, words, evidence, f"--text-column {number}")

    width = max(map(len, sample))
    if requested:
        if not requested.isdecimal() or not 2 <= int(requested) <= width:
            remedy = f"Give --text-column a number from 2 to {width}."
            raise UserError(f"There is no column {requested!r}.", remedy, path)
        return [reading((int(requested) - 1,), "--text-column")]
    filled = [c for c in range(1, width) if any(row[c:] and row[c].strip() for row in sample)]
    both = [({*normalise(r[1]).split()}, {*normalise(r[2]).split()}) for r in sample if r[2:]]
    both = [(one, other) for one, other in both if other]
    if filled == [1, 2] and sum(bool(one & other) for one, other in both) > len(both) / 2:
        return [reading((2, 1), "it is column 2 spelt out")]
    spoken = [column for column in filled if not _are_speakers(sample, column)]
    evidence = "the others hold single words" if len(spoken) < len(filled) else ""
    return [reading((column,), evidence) for column in spoken or filled or [1]]


def _are_speakers(sample: Sequence[Sequence[str]], column: int) -> bool:
    """Whether the column has single words that recur."""
    values = [row[column].strip() for row in sample if row[column:]]
    return all(len(value.split()) <= 1 for value in values) and len({*values}) <= len(values) / 2


def _sphinx(path: Path, config: SpeechData) -> Iterator[ManifestEntry]:
    """`etc/X.fileids` has paths under `wav/`, and `etc/X.transcription` has `TRANSCRIPT (NAME)`."""
    transcription = path.with_suffix(".transcription")
    names = list(_nonblank_lines(path.with_suffix(".fileids"), config))
    lines = list(_nonblank_lines(transcription, config))
    remedy = "Line N of the .fileids and .transcription files must be the same recording."
    if len(names) != len(lines):
        cause = f"There are {len(names):,} recordings and {len(lines):,} transcripts."
        raise UserError(cause, remedy, transcription)
    for (_, name), (origin, line) in zip(names, lines, strict=True):
        transcript, _, stated = line.removesuffix(")").rpartition("(")
        if Path(stated).name != Path(name).name:
            raise UserError(f"The line does not end in ({Path(name).name}).", remedy, origin)
        source = str(find_audio(path.absolute().parents[1], name))
        transcript = re.sub(r"\(\d\)", "", transcript)  # which of a word's pronunciations
        yield ManifestEntry(name, source, transcript, origin, Path(name).parent.name or None)


def _spoken_digits(folder: Path, is_test: bool) -> Iterator[ManifestEntry]:
    for file in data_entries(folder):
        digit, speaker, take = file.stem.split("_")
        if (int(take) < 5) == is_test:
            yield ManifestEntry(
                file.name, str(file.absolute()), _DIGITS[int(digit)], Origin(str(folder)), speaker
            )


def _nonblank_lines(path: Path, config: SpeechData) -> Iterator[tuple[Origin, str]]:
    lines = read_lines(path, config.encoding)
    return ((origin, line.strip()) for origin, line in lines if line.strip())
