"""Translating a file into the same file in another language."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from seqwright.shared.contract.predictor import Rewritten
from seqwright.shared.data.files import suffix
from seqwright.shared.errors import Origin, UserError
from seqwright.tasks.translation.doubts import changed_literals
from seqwright.tasks.translation.formats import markdown, po, subtitles, xliff
from seqwright.tasks.translation.languages import language_of
from seqwright.tasks.translation.records import Translated

READERS = {
    ".po": po.read_document,
    ".pot": po.read_document,
    ".xlf": xliff.read_document,
    ".xliff": xliff.read_document,
    ".srt": subtitles.read_document,
    ".vtt": subtitles.read_document,
    ".md": markdown.read_document,
    ".markdown": markdown.read_document,
}
MAX_UNIT_CHARACTERS = 100_000
_LAYOUT = re.compile(r"(\s{2,}|[^\S \xa0]|^ | $)")
"""White space that a program's message needs as it is."""


def translate_document(
    path: Path,
    encoding: str,
    translate: Callable[[Sequence[str]], Sequence[Translated]],
    language: str | None,
) -> Rewritten:
    """`language` is the code of the one that the model writes, if that is known."""
    document = READERS[suffix(path)](path, encoding)
    wanted = language_of((document.language or "").partition("@")[0])
    if wanted and language and wanted != language:
        cause = f"The file is for {document.language}, and the model translates into {language}."
        remedy = f"Choose another model or, for one from the hub, add --target-lang {wanted}."
        raise UserError(cause, remedy, path)
    for line, text in document.units:
        if len(text) > MAX_UNIT_CHARACTERS:
            cause = f"The text is longer than the limit of {MAX_UNIT_CHARACTERS:,} characters."
            raise UserError(cause, "Break it up.", Origin(str(path), line))

    split = [_LAYOUT.split(unit.text) for unit in document.units]  # text and space by turns
    texts = list(dict.fromkeys(text for parts in split for text in parts[::2]))
    answers = dict(zip(texts, translate(texts), strict=True))
    translations, doubts = list[str | None](), []
    for unit, parts in zip(document.units, split, strict=True):
        own = [answers[text] for text in parts[::2]]
        parts[::2] = [answer.translation for answer in own]
        problems = [doubt for answer in own for doubt in answer.doubts]
        # A program would crash on such a translation, or a document lose its structure.
        if changed := changed_literals(unit.text, "".join(parts)):
            problems = [f"left untranslated, as {changed[0]}"]
        translations.append(None if changed else "".join(parts))
        if problems:
            doubts.append(f"{Origin(str(path), unit.line)}: {'; '.join(dict.fromkeys(problems))}")
    count = len(translations) - translations.count(None)
    summary = f"{count:,} of {len(translations):,} texts translated"
    return Rewritten(document.render(translations, language or wanted), summary, doubts)
