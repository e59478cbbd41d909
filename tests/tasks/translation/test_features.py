import base64

import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from seqwright.shared.text.sentences import limit_length, split_sentences
from seqwright.tasks.translation.features import Tokenizer, normalise
from seqwright.tasks.translation.records import SPECIAL_IDS


def split(text, longest=200):
    sentences = limit_length(split_sentences(normalise(tf.constant([text]))), longest)
    return [part.decode() for part in sentences.to_list()[0]]


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rains.", "Does it?", "Yes!"],
        ["Dr. J. R. R. Tolkien paid 3.50 in the U.S. Army.", "That was in 1916.", "He left."],
        ['He said "Stop."', '"Why?" she asked.'],
        ["Am 3. März kam sie z. B. mit Prof. Meier.", "„Gut“, sagte er."],
        ["« Viens ! »", "Élodie arrive... et repart."],
        ["Hola.", "¿Qué tal?"],
        ["下雨了。", "真的吗？", "是。"],
        ["यह घर है।", "वह बड़ा है।"],
    ],
)
def test_sentences_are_told_apart(sentences):
    assert split(" ".join(sentences)) == sentences


def test_a_long_sentence_is_cut_after_a_comma_or_else_a_word():
    assert split("one two three, four five six seven eight nine", 20) == [
        "one two three,",
        "four five six seven",
        "eight nine",
    ]


@given(st.text('aB .,!。"\t', max_size=80))
def test_splitting_loses_nothing_and_keeps_to_the_limit(text):
    parts = split(text, 12)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(0 < len(part) <= 13 for part in parts)


def test_pieces_are_sentencepieces_and_lose_no_character(trained):
    vocabulary = trained("translation").spec.vocabulary
    pieces = Tokenizer(vocabulary)
    theirs = sentencepiece.SentencePieceProcessor(
        model_proto=base64.b64decode(vocabulary.sentencepiece)
    )
    texts = ["Der Hund sieht 東京 🙂, x² … ﬁn", "", "</s> <unk>", "a▁b"]
    ids = pieces.encode(tf.constant(texts))
    assert ids.to_list()[:3] == [[*theirs.encode(text), SPECIAL_IDS.eos] for text in texts[:3]]
    assert [text.decode() for text in pieces.decode(ids.to_tensor()).numpy()] == texts
