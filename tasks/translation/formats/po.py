"""gettext's PO and POT files. Only the lines of new translations change, so a diff stays small."""

import gettext
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import regex

from seqwright.shared.errors import UserError
from seqwright.tasks.translation.formats.base import Document, Segments, Text, Unit
from seqwright.tasks.translation.literals import PRINTF, find_literals, marked

_FORMAT_DIRECTIVE = re.compile(PRINTF.replace("[-+", "[- +", 1))
"""In a format string, a space after % is a flag."""
_MNEMONIC = regex.compile(
    r"(?:(?<!\S)[_&](?=[A-Za-z])|(?<=\b[A-Z][a-z]*)[_&](?=[a-z]))(?=[A-Za-z]+\b(?!;))"
)
"""The mark of a label's access key, as in `Save _As` and `E&xit`."""
_FLAGS = re.compile(r"^[ \t]*(#,|#\||msgctxt|msgid)", re.MULTILINE)
_MSGSTR = re.compile(r'^[ \t]*msgstr.*\n(?:[ \t]*(?:"|msgstr).*\n)*', re.MULTILINE)
_USUAL_PLURALS = "nplurals=2; plural=(n != 1);"


def read_segments(path: Path, encoding: str) -> Iterator[Segments]:
    catalog, _ = _parse(path, encoding)
    language = catalog.metadata.get("Language") or "target"
    count, singular = _plural_forms(catalog.metadata.get("Plural-Forms", ""))
    for entry in (each for each in catalog if not each.obsolete):
        pairs = [(entry.msgid, entry.msgstr)]
        if forms := entry.msgstr_plural:
            other = 0 if count == 1 else 1 if singular == 0 else count - 1
            pairs = [
                (entry.msgid, forms.get(singular, "")),
                (entry.msgid_plural, forms.get(other, "")),
            ]
        yield from (
            Segments(entry.linenum, {"source": s, language: t}, not entry.fuzzy) for s, t in pairs
        )


def read_document(path: Path, encoding: str) -> Document:
    catalog, text = _parse(path, encoding)
    entries = [
        entry
        for entry in catalog
        if not (entry.obsolete or entry.msgstr or any(entry.msgstr_plural.values()))
    ]
    units = [
        Unit(entry.linenum, _protected(message, entry))
        for entry in entries
        for message in _messages(entry)
    ]

    def render(translations: Sequence[str | None], language: str | None) -> str:
        header, plurals = _header_edits(catalog, text, language)
        edits, starts, remaining = [*header], text.line_starts(), iter(translations)
        for entry in entries:
            forms = [_with_mnemonic(next(remaining), message) for message in _messages(entry)]
            flags = _FLAGS.search(text.content, starts[max(entry.linenum - 1, 0)])
            msgstr = flags and _MSGSTR.search(text.content, flags.start())
            if flags and msgstr and all(forms):
                edits.append((*msgstr.span(), _msgstr(entry, list(map(str, forms)), plurals)))
                if not entry.fuzzy:
                    mark = "#, fuzzy," if flags[1] == "#," else f"#, fuzzy\n{flags[1]}"
                    edits.append((*flags.span(1), mark))
        return text.edited(edits)

    return Document(units, render, catalog.metadata.get("Language") or None)


def _parse(path: Path, encoding: str) -> tuple[Any, Text]:
    import polib

    if encoding == "utf-8" and path.is_file():
        encoding = polib.detect_encoding(str(path), binary_mode=True)
    text = Text.read(path, encoding)
    if "msgid" not in text.content:
        raise UserError("It has no messages.", "Give a PO or a POT file.", path)
    try:
        # polib would also end a line at these, which gettext does not.
        lines = re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", text.content)
        return polib.pofile(lines, encoding="utf-8"), text
    except (OSError, ValueError) as error:
        place = re.search(r"\(line \d+\)", str(error))
        cause = f"This is not a whole PO file{f' {place[0]}' if place else ''}."
        raise UserError(cause, "`msgfmt -c` shows what is wrong with it.", path) from error


def _messages(entry: Any) -> list[str]:
    return [entry.msgid, entry.msgid_plural] if entry.msgid_plural else [entry.msgid]


def _has_mnemonic(message: str) -> bool:
    return len(message) < 60 and len(_MNEMONIC.findall(message)) == 1


def _protected(message: str, entry: Any) -> str:
    if _has_mnemonic(message):
        message = _MNEMONIC.sub("", message)
    if {"c-format", "python-format", "perl-format", "php-format"} & {*entry.flags}:
        return _FORMAT_DIRECTIVE.sub(lambda m: marked(m[0]) if " " in m[0] else m[0], message)
    return message


def _with_mnemonic(translation: str | None, message: str) -> str | None:
    """The first word gets the access key."""
    if translation and _has_mnemonic(message):
        mark = _MNEMONIC.findall(message)[0]
        return re.sub(r"(?<!\S)(?=[^\W\d_])", mark, translation, count=1)
    return translation


def _msgstr(entry: Any, translations: Sequence[str], plurals: str) -> str:
    import polib

    one, many = (f'"{polib.escape(each)}"' for each in (translations[0], translations[-1]))
    if not entry.msgid_plural:
        return f"msgstr {one}\n"
    count, singular = _plural_forms(plurals)
    # In many languages the form for 1 also serves 21, and must then show the number.
    if count != 2 and find_literals(entry.msgid) != find_literals(entry.msgid_plural):
        one = many
    return "".join(f"msgstr[{n}] {one if n == singular else many}\n" for n in range(count))


def _plural_forms(rule: str) -> tuple[int, int]:
    """How many there are, and which is that of 1."""
    if found := re.search(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)", rule):
        try:
            return int(found[1]), gettext.c2py(found[2].strip())(1)
        except (ValueError, ArithmeticError):
            pass
    return 2, 0


def _header_edits(
    catalog: Any, text: Text, language: str | None
) -> tuple[list[tuple[int, int, str | None]], str]:
    """State UTF-8, and fill in what a template leaves open. Also returns the rule for plurals."""
    from babel import localedata
    from babel.messages.plurals import get_plural

    plurals = stated = catalog.metadata.get("Plural-Forms", "")
    if not re.search(r"nplurals\s*=\s*\d", stated):
        is_known = language and localedata.exists(language)
        plurals = get_plural(language).plural_forms if is_known else _USUAL_PLURALS
    if not (catalog.metadata and (header := _MSGSTR.search(text.content))):
        return [], plurals
    new = re.sub(r"(?i)charset=(?!utf-8)[\w-]+", "charset=UTF-8", header[0])
    if language and not catalog.metadata.get("Language"):
        new = re.sub(r'"Language: *\\n"\n', "", new) + f'"Language: {language}\\n"\n'
    if plurals != stated and any(entry.msgid_plural for entry in catalog):
        new = re.sub(r'"Plural-Forms:.*\n', "", new) + f'"Plural-Forms: {plurals}\\n"\n'
    return [(*header.span(), new)], plurals
