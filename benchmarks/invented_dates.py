"""How often a dates run finds a date in real text that holds none.

Usage: python benchmarks/invented_dates.py RUN [SPLIT]

Draws 500 snippets of 2 to 8 tokens from the CoNLL and WNUT files of SPLIT (by default test), half
of them with digits. Nothing trains on these. A snippet that may hold a whole date is passed over:
one with three joined numbers, or with a month's name and two numbers.
"""

import random
import re
import sys

import seqwright
from seqwright.shared.data.findings import Findings
from seqwright.tasks.ner.config import NerData
from seqwright.tasks.ner.named_sets import NAMED_SETS
from seqwright.tasks.ner.reading import read_tagged

EACH = 250
MONTH = re.compile(r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
JOINED = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d\d")


def snippets(split: str) -> list[str]:
    files = [NAMED_SETS[name].fetch()[split][0] for name in ("conll2003", "wnut17")]
    corpora = [[e.words for e in read_tagged(file, NerData(), Findings())] for file in files]
    draw = random.Random(0)
    by_digits: dict[bool, list[str]] = {False: [], True: []}
    while min(map(len, by_digits.values())) < EACH:
        words = draw.choice(draw.choice(corpora))
        start = draw.randrange(len(words))
        text = " ".join(words[start : start + draw.randint(2, 8)])
        numbers = re.findall(r"\d+", text)
        may_be_date = JOINED.search(text) or (MONTH.search(text) and len(numbers) > 1)
        if " " in text and not may_be_date and text not in by_digits[bool(numbers)]:
            by_digits[bool(numbers)].append(text)
    return by_digits[False][:EACH] + by_digits[True][:EACH]


def main(run: str, split: str = "test") -> None:
    answers = seqwright.load(run).predict(snippets(split))
    invented = [answer for answer in answers if answer["date"] or answer["alternatives"]]
    for answer in invented:
        print(f"{answer['text']!r} -> {answer['date'] or answer['alternatives']}")
    print(f"{len(invented)} of {len(answers)} non-dates were given a date")


if __name__ == "__main__":
    main(*sys.argv[1:])
