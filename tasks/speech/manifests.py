"""Tables and JSON Lines that list recordings, as Common Voice, NeMo and Hugging Face write them."""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seqwright.shared.data.findings import Findings
from seqwright.shared.data.opening import TableHints, open_tables
from seqwright.shared.data.records import Source, folder_of
from seqwright.shared.data.rows import Row
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import Origin, UserError, quoted
from seqwright.tasks.speech.audio import SUFFIXES, media_fragment
from seqwright.tasks.speech.config import SpeechData

AUDIO_NAMES = (
    *("audio filepath", "path", "file", "audio", "file name", "filename", "audio path"),
    *("audio file", "wav", "wav filename", "filepath", "file path", "clip", "recording"),
)
_TEXT_NAMES = ("transcript", "text", "sentence", "transcription", "label", "words")
_SPEAKER_NAMES = ("speaker", "speaker id", "client id", "spk", "spk id")
_AUDIO_FOLDERS = ("", "clips", "wavs", "wav", "audio")


@dataclass(frozen=True)
class ManifestEntry:
    """A recording as the data lists it, before its audio is opened."""

    name: str
    source: str
    transcript: str
    origin: Origin
    speaker: str | None = None
    group: str | None = None


def read_manifest(
    source: Source, config: SpeechData, findings: Findings
) -> Iterator[ManifestEntry]:
    requested = [config.audio_column, config.text_column, config.group_column]
    expected = TableHints([*AUDIO_NAMES, *_TEXT_NAMES, *_SPEAKER_NAMES], requested)
    for table in open_tables(source, config, findings, expected):
        if not table.sample:
            continue
        speaker = table.find("--group-column", config.group_column, _SPEAKER_NAMES)
        audio, text = _choose_columns(table, config, speaker)
        paths = AudioPaths(table, audio)
        for row in table.examples():
            who = None if speaker is None else row[speaker].strip() or None
            group = who if config.group_column else None
            yield ManifestEntry(paths.name(row), paths(row), row[text], row.origin, who, group)


class AudioPaths:
    """Maps a manifest row to its audio path, with a media fragment if the row gives times."""

    def __init__(self, table: Table, column: int | None) -> None:
        self._manifest, self._column = table.source, column
        self._start = table.find("--text-column", None, ("start", "offset", "start time", "begin"))
        self._end = table.find("--text-column", None, ("end", "end time", "stop"))
        self._duration = table.find("--text-column", None, ("duration",))

    def __call__(self, row: Row) -> str:
        file, folder = self._file(row), folder_of(self._manifest)
        return file and media_fragment(find_audio(folder, file), *self._times(row))

    def name(self, row: Row) -> str:
        return media_fragment(self._file(row), *self._times(row))

    def _file(self, row: Row) -> str:
        return sibling_audio(self._manifest) if self._column is None else row[self._column].strip()

    def _times(self, row: Row) -> tuple[float | None, float | None]:
        start, end = _seconds(row, self._start), _seconds(row, self._end)
        if start is not None and end is None and (duration := _seconds(row, self._duration)):
            end = start + duration
        return start, end


def find_audio(folder: Path, name: str) -> Path:
    """Resolve a manifest's file name. It may lack its suffix or its usual folder, and may use
    backslashes or another Unicode normal form."""
    spellings = [name, name.replace("\\", "/")]
    spellings += [unicodedata.normalize(form, spellings[1]) for form in ("NFC", "NFD")]
    candidates = (
        folder / subfolder / (spelling + ending)
        for ending in ("", *SUFFIXES)
        for subfolder in _AUDIO_FOLDERS
        for spelling in dict.fromkeys(spellings)
    )
    return next(filter(_exists, candidates), folder / name).absolute()


def _exists(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises if the name is too long)


def sibling_audio(manifest: Source) -> str:
    """The audio file named like the manifest (`talk.mp3` for `talk.segments.tsv`), if any."""
    stems = itertools.accumulate(manifest.name.split(".")[:-1], "{}.{}".format)
    found = (find_audio(folder_of(manifest), stem) for stem in reversed([*stems]))
    return next((file.name for file in found if file.suffix in SUFFIXES and _exists(file)), "")


def _choose_columns(
    table: Table, config: SpeechData, speaker: int | None
) -> tuple[int | None, int]:
    audio = table.find("--audio-column", config.audio_column, AUDIO_NAMES)
    text = table.find("--text-column", config.text_column, _TEXT_NAMES)
    free = table.free_columns(audio, text, speaker)
    evidence = "by their values" if None in (audio, text) else "by name"
    if audio is None:
        folder = folder_of(table.source)
        names = ((c, row[c].strip()) for row in table.sample[:5] for c in free if row[c].strip())
        audio = next((c for c, n in names if _exists(find_audio(folder, n))), None)
        free = [column for column in free if column != audio]
    if text is None and len(free) == 1:
        text = free[0]
    if text is None or text == audio or (audio is None and not sibling_audio(table.source)):
        cause = "It is not clear which columns hold the recording's path and the transcript."
        raise table.column_error("--audio-column and --text-column", cause)
    table.use({"audio": [audio], "transcript": [text], "speaker": [speaker]}, evidence)
    table.report_unused(audio, text, speaker)
    return audio, text


def _seconds(row: Row, column: int | None) -> float | None:
    if column is None or not (cell := row[column].strip()):
        return None
    if not re.fullmatch(r"(\d+:){0,2}(\d+[.,]?\d*|\.\d+)([eE][-+]?\d\d?)?", cell):
        remedy = "Give seconds, such as 83.5, or a time such as 0:01:23.5."
        raise UserError(f"{quoted(cell)} is not a time.", remedy, row.origin)
    parts = reversed(cell.replace(",", ".").split(":"))
    return sum(float(part) * 60**place for place, part in enumerate(parts))
