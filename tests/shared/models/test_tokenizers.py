"""What is read from a checkpoint's tokenizer files. test_parity.py compares the ids."""

import json
import shutil

import pytest
import tensorflow as tf

import seqwright
from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.tokenizers.base import make_tokenizer
from seqwright.shared.tokenizers.reading import read_tokenizer


@pytest.fixture
def read_with(tiny, tmp_path):
    """The tokenizer of a checkpoint in which JSON files have other fields, or are deleted."""

    def read(name, files):
        folder = shutil.copytree(tiny(name), tmp_path / name)
        for file, change in files.items():
            path = folder / file
            if isinstance(change, dict):
                fields = json.loads(path.read_bytes()) if path.exists() else {}
                path.write_text(json.dumps(fields | change))
            elif change:
                path.write_text(change)
            else:
                path.unlink()
        return read_tokenizer(Checkpoint.find(folder))

    return read


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("ner-bert", {"added_tokens.json": {"covid": 139}}, "added words, such as 'covid'"),
        ("ner-bert", {"tokenizer.json": {"normalizer": {"type": "NFKC"}}}, "normalizer is NFKC"),
        ("ner-bert", {"tokenizer.json": {"normalizer": None}}, "normalizer is missing"),
        ("ner-bert", {"tokenizer.json": {"pre_tokenizer": {"type": "Whitespace"}}}, "Whitespace"),
        ("ner-bert", {"tokenizer_config.json": {"do_basic_tokenize": False}}, "basic_tokenize"),
        ("ner-roberta", {"tokenizer.json": {"normalizer": {"type": "Lowercase"}}}, "Lowercase"),
        ("ner-roberta", {"tokenizer.json": {"pre_tokenizer": {"type": "Split"}}}, "Split"),
        ("sentiment-xlm-r", {"tokenizer.json": {"normalizer": {"type": "NFKD"}}}, "NFKD"),
    ],
)
def test_a_tokenizer_that_would_give_other_ids_is_refused(read_with, name, files, message):
    with pytest.raises(seqwright.UserError, match=message):
        read_with(name, files)


def test_the_older_files_of_a_bpe_give_the_same_ids(read_with, tiny, expected):
    model = json.loads((tiny("ner-roberta") / "tokenizer.json").read_bytes())["model"]
    merges = "#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in model["merges"])
    files = {"tokenizer.json": None, "vocab.json": model["vocab"], "merges.txt": merges}
    theirs, tokenizer = expected("ner-roberta"), make_tokenizer(read_with("ner-roberta", files))
    assert tokenizer(tf.constant(theirs["texts"])).to_list() == [x[1:-1] for x in theirs["ids"]]
    assert tokenizer.special_ids[:2] == (theirs["ids"][0][0], theirs["ids"][0][-1])
