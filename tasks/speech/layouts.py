"""The ways in which corpora lay out their recordings and transcripts in folders."""

import re
from collections.abc import Iterator
from pathlib import Path

from seqwright.shared.data.files import first_lines, read_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.sources import data_entries, data_files, splits_among, splits_in
from seqwright.shared.data.tables import TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.speech.audio import SUFFIXES
from seqwright.tasks.speech.config import SpeechData
from seqwright.tasks.speech.manifests import Entry, find_audio, read_manifest
from seqwright.tasks.speech.spelling import normalise

_DIGITS = "zero one two three four five six seven eight nine".split()
_DIGIT_FILE = re.compile(r"(\d)_([a-z]+)_(\d+)\.(wav|flac)")
_DIGIT_SPLITS = {"train": "takes 5 and up", "test": "takes 0 to 4"}
"""The Free Spoken Digit Dataset has its splits in one folder, so these stand for paths in it."""


def locate(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return splits_in(path)
    entries = data_entries(path)
    if lists := sorted(path.glob("etc/*.fileids")):
        return splits_among(lists, path) or {"train": path / "etc"}
    if len(entries) == 1 and entries[0].is_dir():
        return locate(entries[0])
    if entries and all(_DIGIT_FILE.fullmatch(entry.name) for entry in entries):
        return {split: path / name for split, name in _DIGIT_SPLITS.items()}
    tables = [entry for entry in entries if suffix(entry) in TABLE_SUFFIXES]
    return splits_among(tables or [entry for entry in entries if entry.is_dir()], path) or {
        "train": path
    }


def read_entries(path: Path, config: SpeechData, findings: Findings) -> Iterator[Entry]:
    if path.name in _DIGIT_SPLITS.values():
        yield from _spoken_digits(path.parent, is_test=path.name == _DIGIT_SPLITS["test"])
    elif path.is_dir():
        yield from _folder(path, config, findings)
    elif suffix(path) in SUFFIXES:
        yield from _with_text_beside([path], path.parent, config, findings)
    elif suffix(path) in (".fileids", ".transcription"):
        yield from _sphinx(path, config)
    elif path.name.endswith(".trans.txt"):
        yield from _librispeech(path, config)
    elif _has_ljspeech_lines(path, config):
        yield from _ljspeech(path, config)
    else:
        yield from read_manifest(path, config, findings)


def _folder(path: Path, config: SpeechData, findings: Findings) -> Iterator[Entry]:
    files = list(data_files(path))
    recordings = [file for file in files if suffix(file) in SUFFIXES]
    lists = [file for file in files if file.name.endswith((".trans.txt", ".fileids"))]
    if not lists and any(map(_text_beside, recordings)):
        findings.note(f"{path}: recordings with a .txt file beside each.")
        yield from _with_text_beside(recordings, path, config, findings)
        return
    if not (lists := lists or [file for file in files if suffix(file) in TABLE_SUFFIXES]):
        remedy = "Give a table of paths and transcripts, or put a .txt file beside each recording."
        raise UserError("There are no transcripts in this folder.", remedy, path)
    for file in lists:
        yield from read_entries(file, config, findings)


def _text_beside(recording: Path) -> Path | None:
    texts = [recording.with_suffix(".txt"), recording.with_suffix(".TXT"), Path(f"{recording}.txt")]
    return next(filter(Path.is_file, texts), None)


def _with_text_beside(
    recordings: list[Path], root: Path, config: SpeechData, findings: Findings
) -> Iterator[Entry]:
    """Folders below the root count as speakers, unless they are named after what is said."""
    for file in recordings:
        name = file.relative_to(root)
        if not (text := _text_beside(file)):
            findings.warn("left out: no .txt file beside it", Origin(str(root)), str(name))
            continue
        transcript = " ".join(line for _, line in read_lines(text, config.encoding))
        folder = name.parts[0] if name.parent.name else None
        speaker = None if normalise(folder or "") == normalise(transcript) else folder
        yield Entry(str(name), str(file.absolute()), transcript, Origin(str(root)), speaker)


def _librispeech(path: Path, config: SpeechData) -> Iterator[Entry]:
    """Lines of `SPEAKER-CHAPTER-NUMBER TRANSCRIPT`, beside their recordings."""
    for origin, line in _filled_lines(path, config):
        name, _, transcript = line.partition(" ")
        source = str(find_audio(path.parent, name))
        yield Entry(name, source, transcript, origin, name.partition("-")[0])


def _has_ljspeech_lines(path: Path, config: SpeechData) -> bool:
    lines = [] if suffix(path) in WORKBOOK_SUFFIXES else first_lines(path, config.encoding, 1)
    return any(re.match(r"[\w-]*\d[\w-]*\|", line) for line in lines)


def _ljspeech(path: Path, config: SpeechData) -> Iterator[Entry]:
    """Lines of `NAME|TEXT|TEXT WITH NUMBERS SPELT OUT`. Quotes in them are not special."""
    for origin, line in _filled_lines(path, config):
        name, *texts = line.split("|")
        transcript = next(filter(str.strip, reversed(texts)), "")
        yield Entry(name, str(find_audio(path.parent, name)), transcript, origin)


def _sphinx(path: Path, config: SpeechData) -> Iterator[Entry]:
    """`etc/X.fileids` has paths under `wav/`, and `etc/X.transcription` has `TRANSCRIPT (NAME)`."""
    transcription = path.with_suffix(".transcription")
    names = list(_filled_lines(path.with_suffix(".fileids"), config))
    lines = list(_filled_lines(transcription, config))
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
        yield Entry(name, source, transcript, origin, Path(name).parent.name or None)


def _spoken_digits(folder: Path, is_test: bool) -> Iterator[Entry]:
    for file in data_entries(folder):
        digit, speaker, take = file.stem.split("_")
        if (int(take) < 5) == is_test:
            yield Entry(
                file.name, str(file.absolute()), _DIGITS[int(digit)], Origin(str(folder)), speaker
            )


def _filled_lines(path: Path, config: SpeechData) -> Iterator[tuple[Origin, str]]:
    lines = read_lines(path, config.encoding)
    return ((origin, line.strip()) for origin, line in lines if line.strip())
