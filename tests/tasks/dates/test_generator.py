import itertools
import re
from random import Random

from dateutil import parser

from seqwright.tasks.dates.generator import generate
from seqwright.tasks.dates.records import MAX_LENGTH, SYMBOLS

EXAMPLES = list(itertools.islice(generate(Random(0)), 20_000))


def test_every_example_can_be_learnt():
    assert all(len(e.transcript) == 10 and set(e.transcript) <= set(SYMBOLS) for e in EXAMPLES)
    assert max(map(len, EXAMPLES)) <= MAX_LENGTH


def test_all_languages_and_centuries_occur():
    dated = [example for example in EXAMPLES if example.date]
    assert {e.language for e in dated} == {"en", "de", "fr", "es", "it", "pt", "nl"}
    assert {int(e.date[:2]) for e in dated} == set(range(15, 22))


def test_plain_english_dates_have_the_label_that_dateutil_gives():
    plain = r"(?i)(\d+(st|nd|rd|th)? [a-z]+|[a-z]+ \d+(st|nd|rd|th)?),? \d{4}"
    english = [e for e in EXAMPLES if e.language == "en" and e.date and re.fullmatch(plain, e.text)]
    english = [example for example in english if example.form == "month name"]
    assert len(english) > 200
    assert [str(parser.parse(e.text).date()) for e in english] == [e.date for e in english]
