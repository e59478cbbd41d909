"""The words that dates are written with: from Babel's CLDR data, and a few lists of our own."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from babel import Locale
from babel.dates import tokenize_pattern

_LOCALES = {
    "en": ("en_US", "en_GB", "en_AU", "en_IN"),
    "de": ("de_DE", "de_AT"),
    "fr": ("fr_FR", "fr_CA"),
    "es": ("es_ES", "es_MX"),
    "it": ("it_IT",),
    "pt": ("pt_PT", "pt_BR"),
    "nl": ("nl_NL", "nl_BE"),
}

# Ways to write a date that CLDR lacks. {d} is the day, {o} the day as an ordinal.
_LAYOUTS = {
    "en": "{m} {o}, {y}|{m} {o} {y}|{o} {m} {y}|{o} {m}, {y}|the {o} of {m}, {y}|{o} of {m} {y}"
    "|{m} the {o}, {y}|the {o} day of {m}, {y}|{m} {d} {y}|{m} {d}, {y}|{m} {d} of {y}"
    "|the {o} {m} {y}|{m} {d} in {y}|{o} of {m} in the year {y}",
    "de": "{o} {m} {y}|den {o} {m} {y}|{o} {m} des Jahres {y}|{d}.{m} {y}|{d}. {m}, {y}",
    "fr": "{o} {m} {y}|le {o} {m} {y}|{d} {m} de l'an {y}",
    "es": "{o} de {m} de {y}|{d} de {m} del {y}|{d} de {m}, {y}|{m} {d} de {y}|{d} {m} de {y}"
    "|{d} de {m} {y}|{d} de {m} del año {y}",
    "it": "{o} {m} {y}|il {o} {m} del {y}|{d} di {m} {y}",
    "pt": "{o} de {m} de {y}|{d} de {m}, {y}|dia {d} de {m} de {y}|{d} {m} de {y}|{d} de {m} {y}",
    "nl": "{o} {m} {y}|de {o} {m} {y}|{o} van {m} {y}",
}

# Words that precede a date, words that precede a time, and common filler words.
_LEADS = {
    "en": "on|since|until|by|from|before|after|due|born|dated|as of|Date:|posted on|in|is|was",
    "de": "am|vom|seit dem|bis zum|ab|Datum:|geboren am|Stand:|den|der",
    "fr": "le|du|depuis le|jusqu'au|avant le|Date :|né le|fait le|au",
    "es": "el|del|desde el|hasta el|Fecha:|nacido el|a|el día",
    "it": "il|dal|entro il|fino al|Data:|nato il|del|lì",
    "pt": "em|a|desde|até|Data:|nascido em|no dia|de",
    "nl": "op|sinds|tot|vanaf|Datum:|geboren op|per|van",
}
_AT = {"en": "at", "de": "um", "fr": "à", "es": "a las", "it": "alle", "pt": "às", "nl": "om"}
_COMMON = {
    "en": "the of and to a in that it for with he she we they you I said will be are not this have "
    "had but about year day week today next last first second third percent million points no "
    "meeting order invoice letter report market maybe mark junior decade novel separate morning",
    "de": "der die das und ist nicht mit wir Jahr Tag heute Rechnung Nr. Termin Markt Uhr",
    "fr": "la les et est pas avec nous an jour demain facture réunion mais marché heures",
    "es": "la los y es no con que año día hoy factura reunión mayor marca horas",
    "it": "la gli e è non con che anno giorno oggi fattura riunione maggiore gente ore",
    "pt": "o os e é não com que ano dia hoje fatura reunião maior outro horas",
    "nl": "de het en is niet met wij jaar dag vandaag factuur afspraak maar uur",
}


@dataclass(frozen=True)
class Language:
    code: str
    months: Sequence[Sequence[str]]
    """For each month, from January, its full names."""
    short_months: Sequence[Sequence[str]]
    weekdays: Sequence[str]
    layouts: Sequence[str]
    leads: Sequence[str]
    at: str
    common_words: Sequence[str]
    other_words: Sequence[str]
    """Names of countries, languages, currencies and cities: real words that are not dates."""


@functools.cache
def languages() -> dict[str, Language]:
    return {code: _load(code, list(map(Locale.parse, names))) for code, names in _LOCALES.items()}


def _load(code: str, locales: Sequence[Locale]) -> Language:
    def names(kind: str, width: str, number: int) -> list[str]:
        tables = (getattr(locale, kind) for locale in locales)
        return sorted({table[use][width][number].rstrip(".") for table in tables for use in table})

    months = [names("months", "wide", month) for month in range(1, 13)]
    short_months = [names("months", "abbreviated", month) for month in range(1, 13)]
    for full, short in zip(months, short_months, strict=True):
        short += [name[:3] for name in full if not name.startswith("jui")]  # juin, juillet
        full += [name.replace("ä", "ae") for name in full if "ä" in name]
    short_months[8].append("Sept" if code != "it" else "sett")
    short_months[2] += ["Mrz"] if code == "de" else []
    weekdays = [n for w in ("wide", "abbreviated") for d in range(7) for n in names("days", w, d)]
    weekdays += {"en": ["Tues", "Thur", "Thurs"], "pt": ["segunda", "sexta"]}.get(code, [])

    patterns = {str(loc.date_formats[w].pattern) for loc in locales for w in ("medium", "long")}
    layouts = sorted(_layout(pattern) for pattern in patterns if "MMM" in pattern)
    main = locales[0]
    cities = [zone["city"] for zone in main.time_zones.values() if "city" in zone]
    phrases = [*main.territories.values(), *main.languages.values(), *main.currencies.values()]
    taken = {name.lower() for group in (*months, *short_months) for name in group}
    words = set(re.findall(r"[^\W\d]{3,}", " ".join(phrases + cities)))
    return Language(
        code,
        months,
        short_months,
        weekdays,
        layouts + _LAYOUTS[code].split("|"),
        _LEADS[code].split("|"),
        _AT[code],
        _COMMON[code].split(),
        sorted(word for word in words if word.lower() not in taken),
    )


def _layout(pattern: str) -> str:
    """A CLDR pattern such as `d. MMMM y` as a format string, which takes impossible dates too."""
    return "".join(
        f"{{{part[0].lower()}}}" if kind == "field" else str(part)
        for kind, part in tokenize_pattern(pattern)
    )
