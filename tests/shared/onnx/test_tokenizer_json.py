"""The written tokenizer.json gives the ids of transformers and of the SavedModel's own ops."""

import functools
import json
from pathlib import Path

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from seqwright.shared.models.checkpoint import Checkpoint
from seqwright.shared.onnx.inference import batch_encoder
from seqwright.shared.onnx.tokenizer_json import tokenizer_files
from seqwright.shared.tokenizers.base import make_tokenizer
from seqwright.shared.tokenizers.fitting import fit_wordpiece
from seqwright.shared.tokenizers.reading import read_tokenizer

CHECKPOINTS = Path(__file__).parents[1] / "models/checkpoints"
NAMES = ["ner-bert", "ner-distilbert", "ner-modernbert", "ner-mpnet", "ner-roberta", "ner-xlm-r"]
PARTS = [*"the Lisbon flew ing Zoë Zoe\u0308 ÅNGSTRÖM 東京 🙂 1,000 n't ﬁ [SEP] </s> <s> .".split()]
TEXTS = st.lists(st.sampled_from([*PARTS, " ", " ", "  ", "\n", "\t", "\xa0"])).map("".join)


@functools.cache
def both(name, prompt=""):
    if name == "fitted":
        spec = fit_wordpiece(["the Lisbon flew 東京", "Zoë flew the Lisbon 東京"], 50, False)
    else:
        spec = read_tokenizer(Checkpoint.find(CHECKPOINTS / name))
    written = json.dumps(tokenizer_files(spec, prompt)["tokenizer.json"])
    encode, ops = batch_encoder(Tokenizer.from_str(written)), make_tokenizer(spec)
    bos, eos, _ = spec.special_ids
    return (
        lambda text: encode([text])[0].ids,
        lambda text: [bos, *ops(tf.constant([prompt + text])).to_list()[0], eos],
    )


@pytest.mark.parametrize("name", NAMES)
def test_it_gives_the_ids_of_transformers(name):
    theirs = json.loads((CHECKPOINTS / name / "expected.json").read_bytes())
    assert list(map(both(name)[0], theirs["texts"])) == theirs["ids"]


@given(text=TEXTS)
@pytest.mark.parametrize("name", [*NAMES, "fitted"])
def test_both_runtimes_give_the_same_ids(name, text):
    if name == "ner-xlm-r":  # unlike a real one, it has no pieces to spell its special tokens with
        text = text.replace("<", "")
    written, ops = both(name)
    assert written(text) == ops(text)


@pytest.mark.parametrize("name", ["ner-bert", "ner-roberta", "ner-xlm-r"])
def test_the_prompt_is_part_of_the_tokenizer(name):
    written, ops = both(name, "query: ")
    assert written("the flew") == ops("the flew") != both(name)[0]("the flew")


def test_a_fitted_tokenizer_has_no_word_of_a_single_text_and_can_spell_it():
    spec = fit_wordpiece(["my card is lost", "lost my card, Okafor", "a new card"], 100, True)
    assert {"card", "lost", "my"} <= {*spec.pieces}
    assert not [piece for piece in spec.pieces if "kaf" in piece or piece == "new"]
    (ids,) = make_tokenizer(spec)(tf.constant(["Okafor"])).to_list()
    assert "".join(spec.pieces[id].removeprefix("##") for id in ids) == "okafor"
