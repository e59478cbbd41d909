"""The ONNX folder finds the words and the sentences that the SavedModel finds."""

import functools
import itertools
import json

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from seqwright.shared.onnx.inference import Segmenter
from seqwright.shared.text import text_ops
from seqwright.tasks.ner import features
from seqwright.tasks.ner.onnx_graphs import text_rules
from seqwright.tasks.ner.token_rules import TokenRules

RULES = [TokenRules(), TokenRules(("Dr", "Co"), ("'s",), (), True), TokenRules((), (), ())]
WORDS = [
    *"the Ada Dr. Co. U.S. J. am 3. x-ray Ada's l'Europe DON’T 's 1,000 ٣ www.a.b/c.".split(),
    *("Zoe\u0308", "東京", "...", "👍🏽", "long" * 12),
    *'。?!..)«»"-ſ\u212a_\ufdd0\x00\u200b',
]
GAPS = ["", " ", " ", " ", "\n", "\r\n", "\n\n", " \n ", "\xa0", "\x85", "\u2028"]
PAIRS = st.tuples(st.sampled_from(GAPS), st.sampled_from(WORDS)).map("".join)


@functools.cache
def runtimes(rules):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def in_graph(texts):
        tokens = features.tokenize(texts, rules)
        starts = features.sentence_starts(texts, tokens)
        cuts = features.cut_long_sentences(tokens.text.flat_values, starts)
        start, end = text_ops.code_point_offsets(texts, tokens.start, tokens.end)
        return start.flat_values, end.flat_values, tf.where(cuts)[:, 0]

    return in_graph, Segmenter(json.loads(json.dumps(text_rules(rules))))


def assert_alike(rules, text):
    in_graph, segmenter = runtimes(rules)
    start, end, cuts = (part.numpy().tolist() for part in in_graph([text]))
    tokens = segmenter.words(text)
    assert tokens == list(zip(start, end, strict=True))
    words, starts = [text[a:b] for a, b in tokens], segmenter.sentence_starts(text, tokens)
    bounds = itertools.pairwise([*starts, len(tokens)])
    assert [cut for a, b in bounds for cut in (a, *segmenter.cut_long(words, a, b))] == cuts


@settings(max_examples=300)
@given(text=st.lists(PAIRS, max_size=30).map("".join), end=st.sampled_from(GAPS))
@pytest.mark.parametrize("rules", RULES)
def test_words_and_sentences_are_the_same(rules, text, end):
    assert_alike(rules, text + end)


@given(
    words=st.lists(st.sampled_from(["Ada", "Lisbon", "Bank", "of", ","]), min_size=1, max_size=9)
)
def test_a_very_long_sentence_is_cut_alike(words):
    assert_alike(RULES[0], " ".join(words * 70))


def test_a_run_of_closing_marks_does_not_hang_the_backtracking_engine():
    assert_alike(RULES[0], "So." + "»" * 200 + "x")
