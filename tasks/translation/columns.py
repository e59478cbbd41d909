"""Tables of pairs: which columns hold the source and its translations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from seqwright.shared.data.decisions import Decision, decide
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.headers import normalise_name
from seqwright.shared.data.opening import TableHints, open_tables
from seqwright.shared.data.pairs import joined_text
from seqwright.shared.data.records import Record, Source
from seqwright.shared.data.tables import Table
from seqwright.shared.errors import Origin
from seqwright.tasks.translation.config import TranslationData
from seqwright.tasks.translation.languages import is_language, is_same_language, is_swapped

_SOURCE_NAMES = ("source", "src", "source text", "text", "input", "sentence", "original")
_TARGET_NAMES = (
    *("target", "tgt", "trg", "target text", "translation", "output", "reference", "ref"),
    *("targets", "translations", "references", "refs"),
)
_NOT_A_SENTENCE = re.compile(r"\d*|CC-BY .*")  # an id, or the credit in Tatoeba's files

Sides = tuple[list[int], list[int]]
"""The columns of the source, and those of its translations."""


def read_table(
    source: Source, config: TranslationData, findings: Findings
) -> Iterator[tuple[Origin, str, list[str], str | None]]:
    """Yield each row's origin, source, translations and group."""
    requested = [*config.text_column, *config.label_column, config.group_column]
    requested += [config.source_lang, config.target_lang]
    expected = TableHints([*_SOURCE_NAMES, *_TARGET_NAMES], requested, is_language, _flatten)
    for table in open_tables(source, config, findings, expected):
        if not table.sample:
            continue
        group = table.find("--group-column", config.group_column)
        direction = _decide_direction(table, config, group)
        sources, targets = direction.value
        roles = {"source": sources, "translation": targets}
        table.use({**roles, "group": [group]}, direction.evidence, "direction")
        table.report_unused(group, *sources, *targets, *_metadata_columns(table))
        for row in table.examples():
            cells = [text for column in targets for text in table.texts_in(row, column)]
            key = None if group is None else row[group].strip() or None
            yield row.origin, joined_text(row, sources), cells, key


def _flatten(records: Iterable[Record]) -> Iterator[Record]:
    """Flatten the `translation` object in which Hugging Face data sets hold the languages."""
    for record in records:
        fields = dict(record.fields)
        inner = fields.pop("translation") if isinstance(fields.get("translation"), dict) else {}
        yield replace(record, fields=fields | inner)


def _decide_direction(table: Table, config: TranslationData, group: int | None) -> Decision[Sides]:
    sources = table.find_all("--text-column", config.text_column) if config.text_column else []
    targets = table.find_all("--label-column", config.label_column) if config.label_column else []
    sources = sources or _in_language(table, config.source_lang, targets)
    targets = targets or _in_language(table, config.target_lang, sources)
    is_chosen = bool(sources or targets)
    if sources[1:] and not config.text_column:
        raise table.column_error("--text-column", f"Several columns are {config.source_lang!r}.")
    sources = sources or [
        c for c in table.find_all("--text-column", (), _SOURCE_NAMES) if c not in targets
    ]
    targets = targets or [c for c in _numbered(table, _TARGET_NAMES) if c not in sources]
    evidence = "by name" if sources or targets else "the first is the source; see --source-lang"

    free = table.free_columns(group, *sources, *targets, *_metadata_columns(table))
    if len(free) == (not sources) + (not targets):
        sources, targets = sources or [free.pop(0)], targets or free
    if not sources or not targets or {*sources} & {*targets}:
        cause = "It is not clear which columns hold the source and the translation."
        raise table.column_error("--text-column and --label-column", cause)
    for column, language in [(sources[0], config.source_lang), (targets[0], config.target_lang)]:
        name = table.names[column]
        if language and is_language(normalise_name(name)) and not is_same_language(name, language):
            cause = f"No column is {language!r}, or not the one that was asked for."
            raise table.column_error("--source-lang and --target-lang", cause)
    if is_chosen or not (config.source_lang or config.target_lang):
        return Decision("direction", (sources, targets), "", "by name" if is_chosen else evidence)
    is_named = evidence == "by name"
    return decide(_by_content(table, sources, targets, is_named, config), table.place)


def _by_content(
    table: Table, sources: list[int], targets: list[int], is_named: bool, config: TranslationData
) -> list[Decision[Sides]]:
    """Candidate directions by language identification, when no column is named for a language."""

    def direction(sides: Sides, evidence: str) -> Decision[Sides]:
        source, target = (table.names[side[0]] for side in sides)
        option = f"--text-column {source!r} --label-column {target!r}"
        return Decision("direction", sides, f"from column {source} to {target}", evidence, option)

    is_reversed = is_swapped(table.values(sources[0]), table.values(targets[0]), config)
    evidence = "by name" if is_reversed is None else "by the languages of their texts"
    forward, backward = (
        direction((sources, targets), evidence),
        direction((targets, sources), evidence),
    )
    if is_named:
        return [forward, backward] if is_reversed else [forward]
    if is_reversed is None:
        return [forward, backward]
    return [backward] if is_reversed else [forward]


def _in_language(table: Table, language: str | None, taken: Sequence[int]) -> list[int]:
    """The columns of exactly this name, else those of its language, such as `de-DE` for `de`."""
    if not language or not table.header:
        return []
    columns = [c for c in range(table.width) if c not in (*taken, *_metadata_columns(table))]
    exact = [c for c in _numbered(table, [normalise_name(language)]) if c in columns]
    return exact or [
        column for column in columns if is_same_language(table.names[column], language)
    ]


def _numbered(table: Table, names: Sequence[str]) -> list[int]:
    """The columns with one of the names, perhaps followed by a number: `ref 1`, `ref 2`."""
    plain = (re.sub(r" ?\d+$", "", normalise_name(name)) for name in table.names)
    return [column for column, name in enumerate(plain) if name in names]


def _metadata_columns(table: Table) -> list[int]:
    columns = range(table.width)
    return [c for c in columns if all(map(_NOT_A_SENTENCE.fullmatch, table.values(c)))]
