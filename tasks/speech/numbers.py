"""Letting "2" and "two" agree, in the scores of a model that writes digits."""

from collections.abc import Iterator
from contextlib import suppress

import regex

from seqwright.tasks.speech.spelling import normalise

_NUMBER = regex.compile(
    r"(?<!\S)([0-9]{1,3}(?:,[0-9]{3}){1,3}|[0-9]{1,12})(\.[0-9]+)?(st|nd|rd|th|%)?(?!\S)"
)


def spell_as(reference: str, hypothesis: str, language: str) -> str:
    """The hypothesis with each number written as the reference has it, if it has that number.
    Both are normalised."""

    def as_in_reference(number: regex.Match[str]) -> str:
        readings = [number[0], *_readings(number, language)]
        return next(
            (each for each in readings if f" {each} " in f" {reference} "), readings[:2][-1]
        )

    for number in _NUMBER.finditer(reference):
        for reading in _readings(number, language):
            if f" {number[0]} " not in f" {hypothesis} " and f" {reading} " not in f" {reference} ":
                hypothesis = f" {hypothesis} ".replace(f" {reading} ", f" {number[0]} ").strip()
    return _NUMBER.sub(as_in_reference, hypothesis)


def _readings(number: regex.Match[str], language: str) -> Iterator[str]:
    """The ways to say it, the usual one first."""
    from num2words import num2words

    digits, fraction, ending = number[1].replace(",", ""), number[2], number[3]
    is_ordinal = ending not in (None, "%")
    for kind in ["ordinal"] if is_ordinal else ["cardinal", "year", "digits", "ordinal"]:
        with suppress(NotImplementedError, OverflowError, TypeError):
            if kind == "digits":
                said = " ".join(num2words(int(digit), lang=language) for digit in digits)
            else:
                said = num2words(
                    float(digits + fraction) if fraction else int(digits), lang=language, to=kind
                )
            said = normalise(said) + (" percent" if ending == "%" else "")
            yield from dict.fromkeys(
                [said.replace(" and ", " "), said, regex.sub("^one ", "a ", said)]
            )
