import json
import unicodedata

import pytest

import seqwright


@pytest.fixture
def run(trained):
    return trained("ner")


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_offsets_count_code_points_after_accents_and_emoji(run, form):
    text = unicodedata.normalize(
        form, "Déjà vu 🙂👍🏽 again. Zoë Müller flew to São Paulo on Monday."
    )
    (answer,) = run.predict([text])
    found = [(text[e["start"] : e["end"]], e["label"]) for e in answer["entities"]]
    names = [unicodedata.normalize(form, name) for name in ("Zoë Müller", "São Paulo")]
    assert found[-2:] == [(names[0], "PER"), (names[1], "LOC")]
    assert answer["tags"][-9:] == "B-PER I-PER O O B-LOC I-LOC O O O".split()
    bare = run.export.call("serving_default", text=["", text])["text"][1]
    assert [name.decode() for name in bare[-2:]] == names


def test_a_document_is_tagged_as_its_sentences_are(run):
    sentence = "Ada Okafor flew to Lisbon on Monday. "
    alone, document = (a["entities"] for a in run.predict([sentence, sentence * 600]))
    assert [e["start"] for e in document] == [
        n * 37 + e["start"] for n in range(600) for e in alone
    ]
    assert [e["score"] for e in document] == pytest.approx([e["score"] for e in alone] * 600, 1e-3)
    assert len(alone) == 2 and all(0.5 < entity["score"] <= 1 for entity in alone)


def test_an_unknown_label_and_a_cut_token_are_named_and_count_as_errors(
    run, write, tmp_path, capsys
):
    text = "Ada Okafor flew to Lisbon on Monday."
    spans = [[0, 10, "PER"], [19, 23, "LOC"], [29, 35, "DAY"]]
    path = write("new.jsonl", json.dumps({"text": text, "spans": spans}))
    scores = seqwright.evaluate(run, path, out=tmp_path)
    assert scores.metrics["recall"].value == pytest.approx(100 / 3)
    warnings = capsys.readouterr().err
    assert "'DAY' is not in the training data" in warnings and "cuts a token" in warnings


def test_given_tokens_are_used_as_they_are(run, write, tmp_path):
    path = write(
        "a.conll", "Ada B-PER\nOkafor I-PER\nflew O\nto O\nLisbon B-LOC\non O\nMonday. O\n"
    )
    scores = seqwright.evaluate(run, path, out=tmp_path)
    assert scores.metrics["f1"].value == scores.metrics["f1_raw_text"].value == 100
    assert json.loads((tmp_path / "predictions.jsonl").read_text())["tokens"][-1] == "Monday."
