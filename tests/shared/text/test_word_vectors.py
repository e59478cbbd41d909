import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from seqwright.shared.errors import UserError
from seqwright.shared.text.word_vectors import WordVectors, read_vectors, write_vectors

WORDS = ["the", "King", "café", "東京", "007", "a\u00a0b"]
VALUES = np.random.default_rng(0).normal(size=(6, 5)).astype("float32")


@pytest.mark.parametrize("name", ["a.txt", "a.bin"])
def test_gensim_reads_what_is_written(name, tmp_path):
    write_vectors(tmp_path / name, WordVectors(WORDS, VALUES))
    theirs = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name == "a.bin")
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, VALUES)


@pytest.mark.parametrize(
    ("name", "header"), [("a.vec", True), ("a.BIN", True), ("a.bin.gz", True), ("glove.txt", False)]
)
def test_what_gensim_writes_is_read(name, header, tmp_path):
    theirs, path = KeyedVectors(5), tmp_path / name
    theirs.add_vectors(WORDS, VALUES)
    theirs.save_word2vec_format(path, binary=".bin" in name.lower(), write_header=header)
    ours = read_vectors(path)
    assert ours.words == WORDS
    np.testing.assert_array_equal(ours.values, VALUES)


def test_a_text_file_as_people_save_it(write):
    content = "\ufeffa 1 2 \r\n\r\n. . . 3 4\r\na 5 6\r\nb\t7\t8e-1".encode()
    vectors = read_vectors(write("a.txt.gz", gzip.compress(content)))
    assert vectors.words == ["a", ". . .", "b"]
    np.testing.assert_allclose(vectors.values, [[1, 2], [3, 4], [7, 0.8]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "a 1 2\nb 1\n", "line 2: The row has 1 numbers, but the file's vectors have 2"),
        ("a.txt", "a 1 2\nb 1 2 3\n", "line 2: The row has 3 numbers"),
        ("a.txt", "1 3\na 1 2\n", "line 2: The row has 2 numbers"),
        ("a.txt", "2 2\na 1 2\n", "promises 2 vectors, and there are 1"),
        ("a.txt", "Once upon a time\n", "not a word followed by numbers"),
        ("a.txt", "a 1 nan\n", "not finite"),
        ("a.txt", "", "no vectors"),
        ("a.bin", b"2 1\na \0\0\0\0\nb \0", "cut short"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, message, write):
    with pytest.raises(UserError, match=message):
        read_vectors(write(name, content))
