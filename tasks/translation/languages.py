"""Which language a name stands for, and whether texts are in the languages of the options."""

import functools
import re
from collections.abc import Sequence

from seqwright.shared.data.headers import plain_name
from seqwright.tasks.translation.config import TranslationData

_AROUND_A_LANGUAGE = (
    "text sentence string segment line source src target tgt trg translation reference ref"
).split()
_WIDESPREAD = "ar cs da de el en es fi fr he hu it ja ko nl pl pt ro ru sv tr uk vi zh".split()
_LIKELIER_WORDS = ("hi", "id", "no", "so")


@functools.cache
def english_names() -> dict[str, str]:
    from babel import Locale

    return {
        code: name.casefold() for code, name in Locale("en").languages.items() if len(code) == 2
    }


def language_of(name: str) -> str | None:
    """The code for a name such as `de`, `de-DE`, `deu_Latn`, `text_de`, `German` or `Deutsch`."""
    words = re.findall(r"[^\W\d_]+", plain_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    words = [word for word in words if word not in _AROUND_A_LANGUAGE]
    code = _codes().get(words[0]) if words else None
    if not code or not words[1:]:
        return code
    is_locale = re.search(r"[-_(]", name) and all(len(word) in (2, 4) for word in words[1:])
    return code if is_locale or words[0] == english_names()[code] else None


def is_language(name: str) -> bool:
    """Whether a cell marks its row as a header. Many a short word is a language's code too."""
    if name in _LIKELIER_WORDS or not (code := language_of(name.replace(" ", "_"))):
        return False
    first, *rest = name.split()
    if first in english_names():
        return not rest or rest[0] in _AROUND_A_LANGUAGE or _is_locale(code, rest[0])
    return len(first) > 3 or code in _WIDESPREAD


def is_same(name: str, language: str) -> bool:
    code = language_of(name)
    return plain_name(name) == plain_name(language) or bool(code and code == language_of(language))


def runs_against(
    sources: Sequence[str], targets: Sequence[str], config: TranslationData
) -> bool | None:
    """Whether the texts are in the languages of the options the other way round. None if their
    languages cannot be told, or fit neither way."""
    import py3langid

    wanted = [language_of(name or "") for name in (config.source_lang, config.target_lang)]
    found = []
    for texts in (sources, targets):
        ranked = [code for code, _ in py3langid.rank(" ".join(texts)[:20_000])]
        # Given both languages, the identifier need only choose between them.
        found.append(next((code for code in ranked if code in wanted or None in wanted), None))
    forward, backward = (
        all(code == language for code, language in zip(order, wanted, strict=True) if language)
        for order in (found, found[::-1])
    )
    return None if forward == backward else backward


def _is_locale(language: str, region: str) -> bool:
    from babel import localedata

    return localedata.exists(f"{language}_{region}")


@functools.cache
def _codes() -> dict[str, str]:
    """By code of two letters or three, by English name and, for the widespread, by its own."""
    from babel import Locale
    from babel.core import get_global

    english, aliases = english_names(), get_global("language_aliases")
    return (
        {long: code for long, code in aliases.items() if len(long) == 3 and code in english}
        | {str(Locale(code).language_name).casefold(): code for code in _WIDESPREAD}
        | {name: code for code, name in english.items()}
        | {code: code for code in english}
    )
