import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from seqwright.shared.text.sentences import split_sentences


def split(text):
    return [part.decode() for part in split_sentences(tf.constant([text])).to_list()[0]]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. J. R. Smith left.  ", "He said “Go.”\n", "Then\nshe went."],
        ["今天下雨。", "明天呢？"],
        ["It costs 3.50 p.a. in total."],
    ],
)
def test_sentences_keep_the_spaces_after_them(sentences):
    assert list(filter(None, split("".join(sentences)))) == sentences


@given(st.text("Aa. \n。”1", max_size=30))
def test_the_sentences_join_to_the_text(text):
    assert "".join(split(text)) == text
