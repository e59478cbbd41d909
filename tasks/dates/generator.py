"""Generating synthetic dates, and hard negatives that must not be parsed as dates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from seqwright.shared.errors import Origin
from seqwright.tasks.dates import distractors
from seqwright.tasks.dates.languages import Language, languages
from seqwright.tasks.dates.records import (
    FIRST_YEAR,
    LAST_YEAR,
    MAX_LENGTH,
    NO_DATE,
    SEVERAL,
    WrittenDate,
)
from seqwright.tasks.dates.transcripts import candidate_dates

_ENGLISH_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
).split()
_ENGLISH_ORDINALS += [f"twenty-{unit}" for unit in _ENGLISH_ORDINALS[:9]]
_ENGLISH_ORDINALS += ["thirtieth", "thirty-first"]
_FIRST = {
    "fr": ["1er", "premier"],
    "es": ["1º", "1.º", "1°", "primero"],
    "it": ["1º", "1°", "primo"],
}
_FIRST["pt"] = ["1º", "1.º", "1°", "primeiro"]
_ANY_LANGUAGE = (
    "{d} {m} {y}|{d} {m} {y}|{d} {m}, {y}|{d}-{m}-{y}|{d}/{m}/{y}|{d}.{m}.{y}|{d}{m}{y}|{d}{m} {y}|"
    "{m} {d}, {y}|{m} {d} {y}|{m}-{d}-{y}|{m}/{d}/{y}|{m}.{d}.{y}|{m} {d},{y}|{m} {d} , {y}"
).split("|")
_YEAR_FIRST = "{y} {m} {d}|{y}-{m}-{d}|{y}/{m}/{d}|{y}.{m}.{d}|{y}, {m} {d}|{y} {d} {m}|{y}{m}{d}"


@dataclass(frozen=True)
class _Draft:
    text: str
    transcript: str
    form: str


def generate(random: Random) -> Iterator[WrittenDate]:
    """An endless stream of examples."""
    origin = Origin("generated")
    choices = [*languages().values(), *[languages()["en"]] * 3]
    while True:
        language = random.choice(choices)
        draft = _Sampler(language, random).draft()
        if len(draft.text) <= MAX_LENGTH:
            text = draft.text
            text = random.choice([text, text, text, text.lower(), text.upper(), text.title()])
            found = set(candidate_dates(draft.transcript).values())
            date = found.pop() if len(found) == 1 else None
            yield WrittenDate(text, origin, date, draft.transcript, language.code, draft.form)


class _Sampler:
    """Samples one example. Its year, month and day are drawn first, and are sometimes invalid."""

    def __init__(self, language: Language, random: Random) -> None:
        self.language, self.random, self.pick = language, random, random.choice
        span = self.pick([(FIRST_YEAR, LAST_YEAR), (1900, 2040)])
        self.year, self.month, self.day = (random.randint(*r) for r in (span, (1, 12), (1, 31)))
        if self.chance(0.06):
            self.day = self.pick(
                [0, 29, 30, 31, 32, random.randint(32, 39), random.randint(32, 99)]
            )
        if self.chance(0.04):
            self.year = random.randint(*self.pick([(1000, 1499), (2200, 2999), (1000, 9999)]))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def draft(self) -> _Draft:
        kinds = {self.named: 44, self.year_first: 11, self.year_last: 15, self.incomplete: 11}
        kinds |= {self.several: 3, self.bad_year: 2, self.non_date: 14}
        draft = self.random.choices(list(kinds), list(kinds.values()))[0]()
        if draft.form == "not a date":
            return draft
        return replace(draft, text=self.add_context(draft.text))

    # The kinds of example

    def named(self) -> _Draft:
        if self.chance(0.1):
            text = self.render(self.pick(_YEAR_FIRST.split("|")), str(self.year))
            return _Draft(text, self.iso(), "month name")
        if self.chance(0.07):  # as C's ctime and Unix's date write it
            layout = self.pick(["{m} {d} %s {y}", "{m} {d} %s {y}", "{d} {m} %s {y}"])
            text = self.render(layout % distractors.time_of_day(self.random), str(self.year))
            return _Draft(text, self.iso(), "month name")
        layout = self.pick(self.pick([self.language.layouts, _ANY_LANGUAGE]))
        if self.chance(0.12) and self.day <= 31:
            short = self.pick(["", "", "'"]) + f"{self.year % 100:02}"
            return _Draft(self.render(layout, short), "__" + self.iso()[2:], "two-digit year")
        era = self.pick([" AD", " CE", " A.D."]) if self.chance(0.02) else ""
        return _Draft(self.render(layout, f"{self.year}{era}"), self.iso(), "month name")

    def year_first(self) -> _Draft:
        self.month = (
            self.pick([0, 13, self.random.randint(13, 31)]) if self.chance(0.05) else self.month
        )
        gap = self.pick(["-", "-", "-", "/", ".", " ", "", "", "_", ". "])
        numbers = self.numbers(self.month, self.day, padded=not gap or self.chance(0.8))
        text = gap.join([str(self.year), *numbers])
        if gap in ("", "-") and self.chance(0.4):
            clock = distractors.fill(
                self.pick(["1#", "0#3#", "1#4#5#", "2#0#1#Z", "1#2#3#-0#00"]), self.random
            )
            text += "T" + (
                clock if not gap or self.chance(0.2) else distractors.time_of_day(self.random)
            )
        elif not gap and self.chance(0.2):
            text += distractors.fill(self.pick(["1#4#", "0#2#5#", "2#3#0#"]), self.random)
        return _Draft(text, self.iso(), "numbers, year first")

    def year_last(self) -> _Draft:
        month = self.random.randint(0, 31) if self.chance(0.05) else self.month
        first, second = self.pick([(self.day, month), (month, self.day)])
        is_short = self.chance(0.25)
        gap = self.pick(["/", "/", "-", ".", "."] + ([] if is_short else [" ", ". ", " / ", " - "]))
        year = f"{self.year % 100:02}" if is_short else str(self.year)
        text = gap.join([*self.numbers(first, second, padded=self.chance(0.6)), year])
        form = "two-digit year" if is_short else "numbers, year last"
        return _Draft(text, f"{year:_>4}/{first:02}/{second:02}", form)

    def incomplete(self) -> _Draft:
        self.day = min(self.day, 31)
        iso, year = self.iso(), str(self.year)
        no_day = ["{m} {y}"] * 4 + ["{m}, {y}", "{m} of {y}", "{m} de {y}", "{y} {m}", "{m}-{y}"]
        no_day += [f"{iso[5:7]}/{year}", iso[:7], f"{self.month}.{year}"]
        no_year = [
            "{d} {m}",
            "{m} {d}",
            "{o} {m}",
            "{m} {o}",
            "{o} of {m}",
            "{d} de {m}",
            "{d}-{m}",
        ]
        layout, transcript = self.pick(
            [
                *[(self.pick(no_day), iso[:8] + "__"), (self.pick(no_year), "____" + iso[4:])] * 4,
                ("{m}", f"____{iso[4:8]}__"),
                (f"{{d}} {distractors.word(self.language, self.random)} {{y}}", NO_DATE),
            ]
        )
        return _Draft(self.render(layout, year), transcript, "incomplete")

    def several(self) -> _Draft:
        link = self.pick([" - ", " to ", " and ", " or ", " bis ", " au ", " al ", " e ", " tot "])
        other = _Sampler(self.language, self.random)
        if self.chance(0.5):
            kind = self.pick([_Sampler.named, _Sampler.year_first, _Sampler.year_last])
            return _Draft(kind(self).text + link + kind(other).text, SEVERAL, "several dates")
        days = f"{other.day}{self.pick([link, '-', '–'])}{{d}}"
        start = other.render("{d} {m}", "")
        layout = self.pick(
            [f"{days} {{m}} {{y}}", f"{{m}} {days}, {{y}}", f"{start}{link}{{d}} {{m}} {{y}}"]
        )
        return _Draft(self.render(layout, str(self.year)), SEVERAL, "several dates")

    def bad_year(self) -> _Draft:
        """A year that four digits cannot hold; the transcript has 0000 for it."""
        year = self.pick(["###", "#####", "20###", "## BC", "1### BC", "1### v. Chr.", "## a.C."])
        year = "".join(self.pick("123456789") if mark == "#" else mark for mark in year)
        if self.chance(0.3):
            text = self.pick("/.-").join([*self.numbers(self.day, self.month, padded=True), year])
            return _Draft(text, f"0000/{self.day:02}/{self.month:02}", "year out of range")
        text = self.render(self.pick(self.language.layouts), year)
        return _Draft(text, "0000" + self.iso()[4:], "year out of range")

    def non_date(self) -> _Draft:
        return _Draft(distractors.non_date(self.language, self.random), NO_DATE, "not a date")

    # Helpers

    def iso(self) -> str:
        return f"{self.year:04}-{self.month:02}-{self.day:02}"

    def numbers(self, *values: int, padded: bool) -> list[str]:
        return [f"{value:02}" if padded else str(value) for value in values]

    def render(self, layout: str, year: str) -> str:
        if self.chance(0.6):
            month = self.pick(self.language.months[self.month - 1])
        else:
            month = self.pick(self.language.short_months[self.month - 1])
            month += "." if "{m} " in layout and self.chance(0.35) else ""
        day = self.numbers(self.day, padded=self.chance(0.3))[0]
        return layout.format(d=day, o=self.ordinal(), m=month, y=year)

    def ordinal(self) -> str:
        day, code = self.day, self.language.code
        if code == "en" and 1 <= day <= 31 and self.chance(0.2):
            return _ENGLISH_ORDINALS[day - 1].replace("-", self.pick("- "))
        if code == "en":
            return str(day) + {1: "st", 2: "nd", 3: "rd"}.get(day if day < 20 else day % 10, "th")
        endings = {"de": [".", ".", ".", "ten"], "nl": ["e", "ste", "de"]}.get(code, [""])
        return (
            self.pick(_FIRST[code]) if day == 1 and code in _FIRST else f"{day}{self.pick(endings)}"
        )

    def weekday(self) -> str:
        """Any weekday, right or wrong, so that the network learns to disregard it."""
        return self.pick(self.language.weekdays)

    def add_context(self, text: str) -> str:
        """Put a weekday, a time and other words around a date."""
        language, random = self.language, self.random
        if self.chance(0.25):
            text = self.weekday() + self.pick([", ", ", ", " ", " ", "., ", ". ", ","]) + text
        elif self.chance(0.02):
            text += self.pick([" (%s)", ", %s", " %s"]) % self.weekday()
        if ":" not in text and self.chance(0.25):
            time, gap = distractors.time_of_day(random), self.pick([" ", " ", ", ", " - "])
            before = time + self.pick([gap, f" {language.leads[0]} "]) + text
            text = self.pick([text + gap + time] * 2 + [f"{text} {language.at} {time}", before])
        if self.chance(0.25):
            text = f"{self.pick(language.leads)} {text}"
        if self.chance(0.18):
            text = (
                distractors.words(language, random, 5, 0.2)
                + self.pick([" ", " ", ", ", ": "])
                + text
            )
        if self.chance(0.15):
            text += self.pick([" ", " ", ", ", ". "]) + distractors.words(language, random, 5, 0.2)
        return (
            self.pick(["(%s)", "%s.", "%s,", '"%s"', "[%s]", "%s?"]) % text
            if self.chance(0.1)
            else text
        )
