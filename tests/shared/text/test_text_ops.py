"""The normal forms, which the export builds from a table, against ICU's own ops."""

import sys
import unicodedata
from random import Random

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_text as tf_text

from seqwright.shared.text import text_ops

UNICODE = "".join(map(chr, [*range(0xD800), *range(0xE000, sys.maxunicode + 1)]))


@pytest.fixture(scope="module")
def texts():
    """Every character, and strings of those that combine, reorder, vanish or change."""
    changing = [c for c in UNICODE[:0x10000] if unicodedata.normalize("NFKD", c).casefold() != c]
    marks = [c for c in UNICODE[:0x400] if unicodedata.combining(c)]
    kinds = changing, marks, "AaEeIiJjSsΑαΣ \0", "\u1100\u1161\u11a8ㄱㅏｶﾞﾟ", "\xad\u034f\u200d\u0345"
    random = Random(0)
    mixed = ["".join(map(random.choice, random.choices(kinds, k=6))) for _ in range(20_000)]
    every = [" ".join(UNICODE[start : start + 256]) for start in range(0, len(UNICODE), 256)]
    return tf.constant(["", "ASCII Only", *mixed, *every])


def test_fold_case_is_icus_for_all_of_unicode(texts):
    folded, expected = text_ops.fold_case(texts), tf_text.case_fold_utf8(texts)
    np.testing.assert_array_equal(folded, expected)
    # `dates` relies on this.
    np.testing.assert_array_equal(*(tf_text.normalize_utf8(folded, f) for f in ("NFD", "NFKD")))


def test_nfkc_is_icus_for_all_of_unicode(texts):
    np.testing.assert_array_equal(text_ops.nfkc(texts), tf_text.normalize_utf8(texts, "NFKC"))


def test_nfkc_is_pythons_for_the_characters_that_python_knows():
    known = "".join(c for c in UNICODE if unicodedata.category(c) not in ("Cn", "Co"))
    (ours,) = text_ops.nfkc(tf.constant([known])).numpy()
    assert ours.decode() == unicodedata.normalize("NFKC", known)


def test_the_tokens_after_a_nul_are_found():
    tokens = text_ops.find_tokens(tf.constant(["ab\0c d"]), r"\w+")
    assert tokens.text.to_list() == [[b"ab", b"c", b"d"]] and tokens.start.to_list() == [[0, 3, 5]]
