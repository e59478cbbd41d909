"""Reading sentence pairs, and gathering the translations of a source that occurs more than once."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from seqwright.shared.data.files import first_lines, is_json, suffix
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.sources import data_entries, splits_among, splits_in
from seqwright.shared.data.tables import TABLE_SUFFIXES
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.translation.aligned import corpora_at, read_corpus
from seqwright.tasks.translation.columns import read_table
from seqwright.tasks.translation.config import TranslationData
from seqwright.tasks.translation.records import Sentence


def locate(path: Path, config: TranslationData) -> dict[str, Path]:
    if corpora := corpora_at(path, config):
        prefixes = [corpus.prefix for corpus in corpora]
        return (splits_among(prefixes, path) if path.is_dir() else {}) or {"train": path}
    if path.is_dir():
        files = [entry for entry in data_entries(path) if entry.is_file()]
    else:
        nearby = data_entries(path.parent) if path.parent.is_dir() else []
        files = (
            [path] if path.exists() else [f for f in nearby if f.name.startswith(f"{path.name}.")]
        )
    if files and not any(_is_table(file, config) for file in files):
        raise _no_corpus(path, files, config)
    return splits_in(path)


def read_sentences(path: Path, config: TranslationData, findings: Findings) -> Iterator[Sentence]:
    """Two passes, so that only the sources with translations still to come are held in memory."""
    to_come = Counter(hash(sentence.text) for sentence in _read(path, config, Findings()))
    waiting: dict[str, Sentence] = {}
    for sentence in _read(path, config, findings):
        if earlier := waiting.pop(sentence.text, None):
            lines = dict(zip(sentence.references, sentence.lines, strict=True))
            lines = dict(zip(earlier.references, earlier.lines, strict=True)) | lines
            sentence = replace(earlier, references=tuple(lines), lines=tuple(lines.values()))
        to_come[hash(sentence.text)] -= 1
        if to_come[hash(sentence.text)]:
            waiting[sentence.text] = sentence
        else:
            yield sentence
    yield from waiting.values()  # those whose hash another source shares


def _read(path: Path, config: TranslationData, findings: Findings) -> Iterator[Sentence]:
    for origin, source, targets, group in _rows(path, config, findings):
        text, references = _tidy(source), tuple(dict.fromkeys(filter(None, map(_tidy, targets))))
        if text and references:
            yield Sentence(text, origin, references, (origin.line,) * len(references), group=group)
        else:
            findings.warn("left out: one side or both are empty", origin)


def _rows(
    path: Path, config: TranslationData, findings: Findings
) -> Iterator[tuple[Origin, str, list[str], str | None]]:
    if corpora := corpora_at(path, config):
        if config.group_column:
            raise UserError("Only tables have groups.", "Leave out --group-column.", path)
        for corpus in corpora:
            targets = " and ".join(file.name for file in corpus.targets)
            findings.note(f"{corpus.source}: line by line with {targets}.")
            yield from ((*row, None) for row in read_corpus(corpus, config.encoding))
    elif path.is_dir():
        for entry in data_entries(path):
            yield from _rows(entry, config, findings)
    elif path.exists() and _is_table(path, config):
        yield from read_table(path, config, findings)
    else:
        raise _no_corpus(path, sorted(path.parent.glob(f"{path.name}*")), config)


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _is_table(path: Path, config: TranslationData) -> bool:
    if suffix(path) in TABLE_SUFFIXES or config.text_column or is_json(path, config.encoding):
        return True
    lines = first_lines(path, config.encoding, 100)
    return any(sum(mark in line for line in lines) > 0.8 * len(lines) for mark in "\t;|")


def _no_corpus(path: Path, files: list[Path], config: TranslationData) -> UserError:
    names = ", ".join(file.name for file in files[:8])
    if config.source_lang and config.target_lang:
        sides = f"{config.source_lang} and {config.target_lang}"
        cause = f"There is no table here, and no pair of files for {sides}, among: {names}."
    else:
        cause = f"There is no table here, and the languages of these are not given: {names}."
    remedy = "For files such as train.en and train.de, give --source-lang en --target-lang de."
    return UserError(cause, remedy, path)
