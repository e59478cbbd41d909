"""Tables of pairs: which columns hold the source and its translations."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from seqwright.shared.data.findings import Findings
from seqwright.shared.data.tables import Table, plain_name
from seqwright.shared.errors import Origin
from seqwright.tasks.translation.config import TranslationData

_SOURCE_NAMES = ("source", "src", "source text", "text", "input", "sentence", "original")
_TARGET_NAMES = (
    *("target", "tgt", "trg", "target text", "translation", "output", "reference", "ref"),
    *("targets", "translations", "references", "refs"),
)
_NOT_A_SENTENCE = re.compile(r"\d*|CC-BY .*")  # an id, or the credit in Tatoeba's files


def read_table(
    path: Path, config: TranslationData, findings: Findings
) -> Iterator[tuple[Origin, str, list[str], str | None]]:
    """Each row's place, source, translations and group."""
    asked = [config.text_column, config.label_column, config.group_column]
    languages = [*_names(config.source_lang), *_names(config.target_lang), *_common_languages()]
    usual = [*_SOURCE_NAMES, *_TARGET_NAMES, *languages]
    table = Table(path, config.encoding, asked, usual, nested="translation")
    if not table.sample:
        return
    group = table.find("--group-column", config.group_column)
    source, targets = _choose_columns(table, config, group)
    roles = {f"translation {n + 1}" if n else "translation": c for n, c in enumerate(targets)}
    findings.note(table.use(source=source, **roles))
    for row in table.filled_rows(findings):
        cells = [text for column in targets for text in table.texts_in(row[column])]
        yield row.origin, row[source], cells, None if group is None else row[group].strip() or None


def _choose_columns(
    table: Table, config: TranslationData, group: int | None
) -> tuple[int, list[int]]:
    source = table.find("--text-column", config.text_column, _names(config.source_lang))
    if source is None:
        source = table.find("--text-column", None, _SOURCE_NAMES)
    if config.label_column:
        targets = [table.find("--label-column", config.label_column) or 0]
    else:
        targets = _numbered(table, _names(config.target_lang)) or _numbered(table, _TARGET_NAMES)

    free = [
        column
        for column in table.filled_columns()
        if column not in (source, group, *targets)
        and not all(_NOT_A_SENTENCE.fullmatch(row[column].strip()) for row in table.sample)
    ]
    if len(free) == (source is None) + (not targets):
        source = free.pop(0) if source is None else source
        targets = targets or free
    if source is None or not targets or source in targets:
        cause = "It is not clear which columns hold the source and the translation."
        raise table.ask_for("--text-column and --label-column", cause)
    for column, language in [(source, config.source_lang), (targets[0], config.target_lang)]:
        name = plain_name(table.name(column))
        if language and name in _common_languages() and name not in _names(language):
            raise table.ask_for("--source-lang and --target-lang", f"No column is {language!r}.")
    return source, targets


def _numbered(table: Table, names: tuple[str, ...]) -> list[int]:
    """The columns with one of the names, perhaps followed by a number: `ref 1`, `ref 2`."""
    plain = (re.sub(r" ?\d+$", "", plain_name(table.name(c))) for c in range(table.width))
    return [column for column, name in enumerate(plain) if name in names]


def _names(language: str | None) -> tuple[str, ...]:
    """What a language's column may be called: `de` or `German`."""
    if not language:
        return ()
    name = plain_name(language)
    return name, *(
        b for pair in english_names().items() for a, b in (pair, pair[::-1]) if a == name
    )


@functools.cache
def english_names() -> dict[str, str]:
    from babel import Locale

    return {
        code: name.casefold() for code, name in Locale("en").languages.items() if len(code) == 2
    }


def _common_languages() -> set[str]:
    """Codes and names that mark a first row as a header. Some codes are likelier to be words."""
    return {*english_names(), *english_names().values()} - {"hi", "id", "no", "so"}
