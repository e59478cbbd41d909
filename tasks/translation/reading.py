"""Reading sentence pairs, and merging repeated sources into one multi-reference example."""

import itertools
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from seqwright.shared.data.decisions import Decision
from seqwright.shared.data.files import first_lines
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.formats import known_format, other_kind, refuse_other_kind
from seqwright.shared.data.records import Records, Source
from seqwright.shared.data.sources import data_entries, splits_in
from seqwright.shared.data.split_names import Splits, splits_among
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.translation.aligned import Corpus, corpora_at, read_corpus
from seqwright.tasks.translation.bilingual import is_bilingual, read_bilingual
from seqwright.tasks.translation.columns import read_table
from seqwright.tasks.translation.config import TranslationData
from seqwright.tasks.translation.languages import is_swapped
from seqwright.tasks.translation.records import Sentence


def locate(path: Path, config: TranslationData, findings: Findings) -> Splits:
    if not is_bilingual(path) and (corpora := corpora_at(path, config)):
        prefixes = [corpus.prefix for corpus in corpora]
        if not path.is_dir():
            return {"train": [path]}
        for entry in {*data_entries(path)} - {file for corpus in corpora for file in corpus.files}:
            findings.unused(path, "what belongs to no pair of files", entry.name)
        return splits_among(prefixes, path, findings) or {"train": [path]}
    if path.is_dir():
        files = [entry for entry in data_entries(path) if entry.is_file()]
    else:
        nearby = data_entries(path.parent) if path.parent.is_dir() else []
        files = (
            [path] if path.exists() else [f for f in nearby if f.name.startswith(f"{path.name}.")]
        )
    readable = [file for file in files if config.format or _is_readable(file)]
    if files and not readable:
        refuse_other_kind(files[0])
    if files and not any(is_bilingual(file) or _is_table(file, config) for file in readable):
        raise _no_corpus(path, files, config)
    return splits_in(path, findings)


def read_sentences(
    source: Source, config: TranslationData, findings: Findings
) -> Iterator[Sentence]:
    """Yield each source once, with all its references. A first pass counts the sources, so that
    only those with references still to come are held in memory."""
    remaining = Counter(
        hash(sentence.text) for sentence in _read(source, config, Findings(sys.maxsize))
    )
    pending: dict[str, Sentence] = {}
    for sentence in _read(source, config, findings):
        if earlier := pending.pop(sentence.text, None):
            lines = dict(zip(sentence.references, sentence.lines, strict=True))
            lines = dict(zip(earlier.references, earlier.lines, strict=True)) | lines
            sentence = replace(earlier, references=tuple(lines), lines=tuple(lines.values()))
        remaining[hash(sentence.text)] -= 1
        if remaining[hash(sentence.text)]:
            pending[sentence.text] = sentence
        else:
            yield sentence
    yield from pending.values()  # left over by hash collisions


def _read(source: Source, config: TranslationData, findings: Findings) -> Iterator[Sentence]:
    for origin, original, targets, group in _rows(source, config, findings):
        text = normalise(original)
        references = tuple(dict.fromkeys(filter(None, map(normalise, targets))))
        if text and references:
            yield Sentence(text, origin, references, (origin.line,) * len(references), group=group)
        else:
            findings.warn("left out: one side or both are empty", origin)


def _rows(
    source: Source, config: TranslationData, findings: Findings
) -> Iterator[tuple[Origin, str, list[str], str | None]]:
    if isinstance(source, Records):
        yield from read_table(source, config, findings)
    elif is_bilingual(source) and not config.format:
        yield from read_bilingual(source, config, findings)
    elif corpora := corpora_at(source, config):
        if config.group_column:
            raise UserError("Only tables have groups.", "Leave out --group-column.", source)
        for corpus in corpora:
            findings.decide(corpus.source, _direction(corpus, config))
            yield from ((*row, None) for row in read_corpus(corpus, config.encoding))
    elif source.is_dir():
        for entry in data_entries(source):
            if not _is_readable(entry):
                findings.unused(source, "files of other kinds", entry.name)
            else:
                yield from _rows(entry, config, findings)
    elif source.exists() and _is_table(source, config):
        yield from read_table(source, config, findings)
    else:
        siblings = [
            file for file in data_entries(source.parent) if file.name.startswith(source.name)
        ]
        raise _no_corpus(source, siblings, config)


def _direction(corpus: Corpus, config: TranslationData) -> Decision[Corpus]:
    """Check that files named `src` and `tgt` do not contradict the language options."""
    if config.source_lang and config.source_lang.lower() not in re.split(
        r"[._]", corpus.source.name.lower()
    ):
        rows = list(itertools.islice(read_corpus(corpus, config.encoding), 500))
        if is_swapped([row[1] for row in rows], [row[2][0] for row in rows], config):
            cause = f"It is named as the source, but its translation is in {config.source_lang}."
            raise UserError(cause, "Swap the language options, or the files' names.", corpus.source)
    targets = " and ".join(file.name for file in corpus.targets)
    return Decision("direction", corpus, f"the source, line by line with {targets}", "by name")


def normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _is_readable(path: Path) -> bool:
    return is_bilingual(path) or not other_kind(path)


def _is_table(path: Path, config: TranslationData) -> bool:
    if known_format(path, config) or config.text_column or config.delimiter:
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
