"""Detecting a file's format, and rejecting unsupported ones."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from seqwright.shared.config.sections import TABLE_FORMATS, DataConfig
from seqwright.shared.data.decisions import Decision
from seqwright.shared.data.files import first_lines, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.records import Records, Source
from seqwright.shared.data.sources import data_files
from seqwright.shared.errors import UserError

TABLE_SUFFIXES = {f".{name}": name for name in TABLE_FORMATS} | {
    ".xlsm": "xlsx",
    ".ndjson": "jsonl",
}
RECORD_FORMATS = ("json", "jsonl", "parquet", "records")

_KINDS = {
    "subtitles": ".srt .vtt .ass .ssa .sbv .ttml",
    "time-aligned annotations": ".textgrid .eaf",
    "a message catalogue": ".po .pot .mo",
    "a translation exchange file": ".tmx .xlf .xliff .sdlxliff",
    "a PDF": ".pdf",
    "an office document": ".doc .docx .odt .rtf .pages .ppt .pptx .odp .epub",
    "a spreadsheet of another kind than xlsx": ".xls .xlsb .ods .numbers",
    "Markdown": ".md .markdown",
    "markup": ".html .htm .xml .yaml .yml",
    "a binary data file": ".arrow .feather .pkl .pickle .npy .npz .spacy .sqlite .db .sav .dta",
    "an archive": ".zip .tar .tgz .7z .rar .bz2 .xz .zst",
    "an image": ".jpg .jpeg .png .webp .gif .bmp .tif .tiff .heic .svg",
    "a recording": ".wav .flac .mp3 .ogg .opus .aac .m4a .mp4 .webm .mkv .mov .aif .aiff",
    "a model": ".onnx .tflite .h5 .keras .pb .pt .pth .safetensors .gguf .mlmodel .mlpackage",
}
OTHER_KINDS = {ending: kind for kind, endings in _KINDS.items() for ending in endings.split()}
"""A description, by suffix, of each file type that is neither a table nor plain text."""
PROSE = ("Markdown", "markup")
"""The kinds that can be read as running text, though not as a table or line by line."""


def known_format(
    source: Source, config: DataConfig, also: Collection[str] = ()
) -> Decision[str] | None:
    """The format given by `--format`, the suffix or a JSON prefix; None if it needs sniffing.

    Raises for the file types in `OTHER_KINDS`, except those in `also`.
    """
    if isinstance(source, Records):
        return format_of("records", "")
    if config.format:
        return format_of(config.format, "--format")
    refuse_other_kind(source, also)
    if name := TABLE_SUFFIXES.get(suffix(source)):
        return format_of(name, "by its name")
    start = "".join(first_lines(source, config.encoding, 3))
    is_json = re.match(r'\s*\[?\s*\{\s*"[^"]*"\s*:', start)
    return format_of("json", "by its first line") if is_json else None


def format_of(name: str, evidence: str, description: str = "") -> Decision[str]:
    return Decision("format", name, f"read as {description or name}", evidence, f"--format {name}")


def is_table(format: Decision[str] | None) -> bool:
    return bool(format and format.value in (*TABLE_FORMATS, *RECORD_FORMATS))


def other_kind(path: Path, also: Collection[str] = ()) -> str | None:
    kind = OTHER_KINDS.get(suffix(path))
    return None if kind in also else kind


def refuse_other_kind(path: Path, also: Collection[str] = ()) -> None:
    if kind := other_kind(path, also):
        step = "Unpack it" if kind == "an archive" else "Save its content as CSV, xlsx or .txt"
        cause = f"By its name this is {kind} ({path.suffix}), which cannot be read here."
        raise UserError(cause, f"{step} or, if the name misleads, give --format.", path)


def each_file(
    source: Source, config: DataConfig, findings: Findings, also: Collection[str] = ()
) -> Iterator[Source]:
    """Yield the source, or a folder's files. Unsupported types are skipped with a warning."""
    if isinstance(source, Records) or not source.is_dir():
        yield source
        return
    files = list(data_files(source))
    others = [file for file in files if other_kind(file, also)]
    if others and others == files and not config.format:
        refuse_other_kind(others[0], also)
    for file in files:
        if other_kind(file, also) and others != files:
            findings.unused(source, "files of other kinds", file.relative_to(source))
        else:
            yield file
