"""The times of a known transcript's words, in a recording of any length.

Runs of words that the model heard as they are written serve as anchors. Only the stretches between
them are force-aligned, which bounds the memory (Moreno et al. 1998).
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from seqwright.tasks.speech.forced_alignment import Emissions, Spelling, force_align, spell
from seqwright.tasks.speech.records import Word
from seqwright.tasks.speech.spelling import normalise, words, written_words

ANCHOR_WORDS, ANCHOR_LETTERS = 3, 14
SLACK = 3.0
MAX_CELLS = 25_000_000
"""Frames times states. A longer stretch without an anchor is not what was spoken."""

Times = tuple[float, float]


class Token(NamedTuple):
    """A part of a written word as the model would write it, such as `self` of `Self-made,`."""

    owner: int
    text: str
    spelling: Spelling


def align(
    transcript: str, heard: Sequence[Word], emissions: Emissions, alphabet: Sequence[str]
) -> list[Word]:
    """Every word as it is written. One that could not be placed is marked."""
    ids, written = (
        {symbol: index for index, symbol in enumerate(alphabet)},
        written_words(transcript),
    )
    tokens = [
        Token(owner, "".join(alphabet[symbol] for symbol in spelling), spelling)
        for owner, word in enumerate(written)
        for part in words(normalise(word))
        if (spelling := spell(part, ids))
    ]
    placed: dict[int, Times] = {}
    for token, (start, end) in _place(tokens, heard, emissions):
        placed[token.owner] = placed.get(token.owner, (start, end))[0], end
    return list(_with_unplaced(written, placed, heard))


def _place(
    tokens: Sequence[Token], heard: Sequence[Word], emissions: Emissions
) -> Iterator[tuple[Token, Times]]:
    texts, done, frame = [token.text for token in tokens], 0, 0
    for first, first_heard, size in Indel.opcodes(
        texts, [w.word for w in heard]
    ).as_matching_blocks():
        run, letters = heard[first_heard : first_heard + size], "".join(texts[first : first + size])
        if size and (size < ANCHOR_WORDS or len(letters) < ANCHOR_LETTERS):
            continue
        until = emissions.frame_at(run[0].start) if run else len(emissions.log_probs)
        between, log_probs = tokens[done:first], emissions.log_probs[frame:until]
        spellings = [token.spelling for token in between]
        if 0 < len(log_probs) * 2 * sum(map(len, spellings)) <= MAX_CELLS:
            for token, span in zip(
                between, force_align(log_probs, spellings, SLACK).spans, strict=True
            ):
                if span:
                    yield (
                        token,
                        (emissions.time_of(frame + span[0]), emissions.time_of(frame + span[1])),
                    )
        yield from zip(tokens[first : first + size], ((w.start, w.end) for w in run), strict=True)
        done, frame = first + size, emissions.frame_at(run[-1].end) if run else until


def _with_unplaced(
    written: Sequence[str], placed: dict[int, Times], heard: Sequence[Word]
) -> Iterator[Word]:
    """Unplaced words share the speech that was heard in their place, such as a number's."""
    before = 0.0
    for is_placed, group in itertools.groupby(range(len(written)), placed.__contains__):
        indices = list(group)
        if is_placed:
            yield from (Word(written[index], *placed[index]) for index in indices)
            before = placed[indices[-1]][1]
            continue
        after = placed.get(indices[-1] + 1, (float("inf"),))[0]
        spare = [word for word in heard if before <= word.start and word.end <= after]
        start, end = (spare[0].start, spare[-1].end) if spare else (before, before)
        step = (end - start) / len(indices)
        for rank, index in enumerate(indices):
            times = (round(start + step * (rank + edge), 3) for edge in (0, 1))
            yield Word(written[index], next(times), next(times), placed=False)
