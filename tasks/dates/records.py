"""The date translator's examples, vocabulary and answers.

The network writes what a text says, whether or not that is a date. Its *transcript* always has
ten characters:

    2018-06-05   year, month and day, even if they are impossible, like 2018-02-30
    2018/05/06   the text has 05/06/2018, and does not say which number is the month
    __18-06-05   the year has two digits; __18/05/06 likewise
    2018-06-__   a part is missing; ____-__-__ is no date at all
    ????-??-??   there are several dates

The export then checks the transcript against the calendar. Because the network never has to make
a date fit, it has no reason to turn an impossible one into a neighbour.
"""

from dataclasses import dataclass, field

from seqwright.shared.contract import Answer
from seqwright.shared.data.examples import Example
from seqwright.shared.data.vocabulary import Vocabulary

NO_DATE, SEVERAL = "____-__-__", "????-??-??"
SYMBOLS = ("", "^", *"0123456789-/_?")
"""The decoder's vocabulary. Index 0 is the end token, and index 1 the start token."""
END, START = 0, 1

FIRST_YEAR, LAST_YEAR = 1500, 2199
CENTURY_PIVOT = 69
"""Two-digit years from here up are 19xx, and those below are 20xx, as in POSIX."""
MAX_LENGTH = 100
"""Maximum input length, in characters."""


@dataclass(frozen=True)
class WrittenDate(Example):
    date: str | None
    transcript: str
    language: str = ""
    form: str = ""

    def __len__(self) -> int:
        return len(self.text)

    def gold_text(self) -> str:
        return self.date or "no date"


@dataclass(frozen=True)
class DatesVocabulary:
    characters: Vocabulary
    date_order: str
    """The date order of the training data, or "none"."""


@dataclass(frozen=True)
class ParsedDate(Answer):
    date: str | None
    score: float = 0.0
    alternatives: list[str] = field(default_factory=list)
    reason: str | None = None

    def columns(self) -> dict[str, str | float | None]:
        return super().columns() | {"alternatives": " or ".join(self.alternatives)}

    def __str__(self) -> str:
        either = f": {' or '.join(self.alternatives)}" if self.alternatives else ""
        return self.date or f"null ({self.reason}{either})"


def full_year(two_digits: int) -> int:
    return two_digits + (1900 if two_digits >= CENTURY_PIVOT else 2000)
