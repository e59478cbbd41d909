"""Parsing language names and codes, and identifying the languages of texts."""

import functools
import re
from collections.abc import Sequence

from seqwright.shared.data.headers import normalise_name
from seqwright.tasks.translation.config import TranslationData

_GENERIC_WORDS = (
    "text sentence string segment line source src target tgt trg translation reference ref"
).split()
_COMMON_CODES = "ar cs da de el en es fi fr he hu it ja ko nl pl pt ro ru sv tr uk vi zh".split()
_AMBIGUOUS_CODES = ("hi", "id", "no", "so")


@functools.cache
def english_names() -> dict[str, str]:
    from babel import Locale

    return {
        code: name.casefold() for code, name in Locale("en").languages.items() if len(code) == 2
    }


def language_of(name: str) -> str | None:
    """The code for a name such as `de`, `de-DE`, `deu_Latn`, `text_de`, `German` or `Deutsch`."""
    words = re.findall(r"[^\W\d_]+", normalise_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    words = [word for word in words if word not in _GENERIC_WORDS]
    code = _codes().get(words[0]) if words else None
    if not code or not words[1:]:
        return code
    is_locale = re.search(r"[-_(]", name) and all(len(word) in (2, 4) for word in words[1:])
    return code if is_locale or words[0] == english_names()[code] else None


def is_language(name: str) -> bool:
    """Whether a header cell names a language. Strict, as many short words are codes too."""
    if name in _AMBIGUOUS_CODES or not (code := language_of(name.replace(" ", "_"))):
        return False
    first, *rest = name.split()
    if first in english_names():
        return not rest or rest[0] in _GENERIC_WORDS or _is_locale(code, rest[0])
    return len(first) > 3 or code in _COMMON_CODES


def is_same_language(name: str, language: str) -> bool:
    code = language_of(name)
    return normalise_name(name) == normalise_name(language) or bool(
        code and code == language_of(language)
    )


def is_swapped(
    sources: Sequence[str], targets: Sequence[str], config: TranslationData
) -> bool | None:
    """Whether the sources are in the target language and vice versa. None if the languages cannot
    be identified, or fit neither way."""
    import py3langid

    expected = [language_of(name or "") for name in (config.source_lang, config.target_lang)]
    detected = []
    for texts in (sources, targets):
        ranked = [code for code, _ in py3langid.rank(" ".join(texts)[:20_000])]
        # Given both languages, the identifier need only choose between them.
        detected.append(next((c for c in ranked if c in expected or None in expected), None))
    forward, backward = (
        all(code == language for code, language in zip(order, expected, strict=True) if language)
        for order in (detected, detected[::-1])
    )
    return None if forward == backward else backward


def _is_locale(language: str, region: str) -> bool:
    from babel import localedata

    return localedata.exists(f"{language}_{region}")


@functools.cache
def _codes() -> dict[str, str]:
    """Two-letter codes by code, by English name and, for common languages, by native name."""
    from babel import Locale
    from babel.core import get_global

    english, aliases = english_names(), get_global("language_aliases")
    return (
        {long: code for long, code in aliases.items() if len(long) == 3 and code in english}
        | {str(Locale(code).language_name).casefold(): code for code in _COMMON_CODES}
        | {name: code for code, name in english.items()}
        | {code: code for code in english}
    )
