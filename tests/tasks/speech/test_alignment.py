"""Forced alignment, `align` and hotwords, on emissions that are written by hand."""

import itertools
import re

import numpy as np
import pytest
from scipy.special import log_softmax

import seqwright
from seqwright.tasks.speech.alignment import align
from seqwright.tasks.speech.forced_alignment import Emissions, force_align
from seqwright.tasks.speech.hotwords import Hotwords
from seqwright.tasks.speech.numbers import spell_as
from seqwright.tasks.speech.records import Word

ALPHABET = ("", " ", *"abcdefghijklmnopqrstuvwxyz'")


def emitted(frames):
    """A frame for each character, with _ for a blank. Returns the greedy words too."""
    ids = [ALPHABET.index(symbol.strip("_")) for symbol in frames]
    emissions = Emissions(log_softmax(12.0 * np.eye(len(ALPHABET))[ids], axis=1), 0.1)
    found = re.finditer(r"[a-z]+(_[a-z]+)*", frames)
    words = [Word(m[0].replace("_", ""), *map(emissions.time_of, m.span())) for m in found]
    return words, emissions


@pytest.mark.parametrize("words", [[[2]], [[2, 2]], [[2, 3], [3]], [[3], [2], [3]]])
def test_the_path_is_the_best_of_all_that_spell_the_words(words):
    log_probs = log_softmax(np.random.default_rng(len(words)).normal(0, 2, (6, 4)), axis=1)
    each = (
        "0*".join(f"{a}+{'0' if a == b else ''}" for a, b in itertools.zip_longest(w, w[1:]))
        for w in words
    )
    pattern = re.compile("[01]*" + "[01]+".join(each) + "[01]*")
    paths = (
        p for p in itertools.product(range(4), repeat=6) if pattern.fullmatch("".join(map(str, p)))
    )
    best = max(log_probs[range(6), path].sum() for path in paths)
    assert force_align(log_probs, words).cost == pytest.approx(log_probs.max(axis=1).sum() - best)


def test_align_places_misheard_words_and_marks_the_rest():
    frames = "_wel_l in the harbour of lizbon __ ninety nine __ ships were waiting um er today__"
    heard, emissions = emitted(frames)
    text = "Well, in the harbour of Lísbon — 99 ships were waiting (nobody knows why) today."
    words = align(text, heard, emissions, ALPHABET)
    assert [word.word for word in words] == text.split()
    assert [w.word for w in words if w.placed is False] == ["—", "99", "(nobody", "knows", "why)"]
    starts = {word.word: emissions.frame_at(word.start) for word in words}
    assert [starts[x] for x in ("Well,", "Lísbon", "—", "today.")] == [
        frames.index(x) for x in ("wel", "lizbon", "ninety", "today")
    ]
    assert all(a.end <= b.start for a, b in itertools.pairwise(words))


def test_a_transcript_of_another_recording_is_not_placed():
    words = align("Quick brown fox", *emitted("_some wholly different speech_"), ALPHABET)
    assert [word.placed for word in words] == [False] * 3


def test_a_hotword_mends_what_sounds_like_it_and_nothing_else():
    heard, emissions = emitted("_ask oca for and nom_mie about the cat_")
    hotwords = Hotwords("Okafor, cot, Zanzibar", ALPHABET)
    mended = hotwords.mend(heard, emissions, boost=7)
    assert [word.word for word in mended] == "ask Okafor and nommie about the cat".split()
    assert (mended[1].start, mended[1].end) == (heard[1].start, heard[2].end)
    assert hotwords.mend(heard, emissions, boost=1) == heard
    with pytest.raises(seqwright.UserError, match="cannot spell the hotword 'B52'"):
        Hotwords("Ada, B52", ALPHABET)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "scored"),
    [
        ("two cats", "2 cats", "two cats"),
        ("2 cats", "two cats", "2 cats"),
        ("in eighteen fifty one", "in 1851", "in eighteen fifty one"),
        ("the tenth at five percent", "the 10th at 5%", "the tenth at five percent"),
        ("four two two", "422", "four two two"),
        ("two cats", "3 cats", "three cats"),
    ],
)
def test_digits_and_words_agree_only_for_the_same_number(reference, hypothesis, scored):
    assert spell_as(reference, hypothesis, "en") == scored
