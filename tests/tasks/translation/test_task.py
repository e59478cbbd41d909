import json

import numpy as np
import pytest
import sacrebleu

import seqwright
from seqwright.shared.errors import Origin
from seqwright.shared.metrics.bleu import tokenizer_for
from seqwright.tasks.translation import report, scoring, search, serving
from seqwright.tasks.translation.records import Sentence, Translated

TEXTS = ["The dog sees a ball.", "Does a woman find the key?", "Today the child draws a flower."]


@pytest.fixture
def run(trained):
    return trained("translation")


def translations(run, texts, **settings):
    return [answer["translation"] for answer in run.predict(texts, settings)]


def test_it_learns_more_than_a_translation_memory_knows(run):
    assert run.metrics["metrics"]["bleu"]["low"] > run.metrics["baseline"]["bleu"]["high"]


def test_a_text_is_translated_sentence_by_sentence_and_keeps_its_lines(run):
    one, two, three = translations(run, TEXTS)
    text = f"{TEXTS[0]}  {TEXTS[1]}\r\n\r\n{TEXTS[2]}\n"
    expected = [f"{one} {two}\n\n{three}\n", "", ""]
    assert translations(run, [text, "", " "]) == expected
    bare = run.export.call("serving_default", text=[text, "", " "])["translation"]
    assert [each.decode() for each in bare] == expected


def test_a_text_too_long_for_one_search_is_translated_whole(run):
    times = search.SEARCH_BATCH_TOKENS // 50
    assert translations(run, [" ".join(TEXTS * times)]) == [
        " ".join(translations(run, TEXTS) * times)
    ]


def test_an_output_that_hit_the_limit_says_so(run, cli):
    text = "I know that the tired teacher looks for an old bicycle on the street."
    (whole,), (cut,) = run.predict([text]), run.predict([text], {"length_limit": 0})
    assert cut["truncated"] and not whole["truncated"]
    assert "[cut off" in cli("predict", run.path, text, "--set", "length_limit=0").stdout


def test_n_best_is_ranked_and_scored_as_teacher_forcing_scores_it(run):
    (answer,) = run.predict(TEXTS[:1], {"n_best": 3, "beam_width": 1, "length_penalty": 0.5})
    outputs, scores = zip(*(option.values() for option in answer["n_best"]), strict=True)
    assert len(set(outputs)) == 3 and outputs[0] == answer["translation"]
    assert list(scores) == sorted(scores, reverse=True)
    examples = [Sentence(TEXTS[0], Origin(""), r, (1,)) for r in [outputs[:1], outputs[::-1]]]
    examples.append(Sentence(" ".join(TEXTS), Origin(""), ("Drei Sätze.",), (1,)))
    forced = report.reference_scores(run.export, examples, 0.5)
    np.testing.assert_allclose(forced, [scores[0], scores[0], np.nan], atol=1e-4)


def test_an_output_that_the_search_cut_short_is_blamed_on_the_search(run, tmp_path):
    page = seqwright.evaluate(run, settings={"length_limit": 0}, out=tmp_path).folder / "index.html"
    assert "Missed by the search" in page.read_text()


def test_scores_are_sacrebleus_with_every_reference():
    references = [
        ("Der Hund läuft heute weg.", "Ein Hund rennt heute fort."),
        ("Es ist sehr kalt.",),
    ]
    outputs = ["Ein Hund läuft heute weg.", "Es ist kalt."]
    metrics = scoring.score(
        [Sentence("", Origin(""), each, ()) for each in references],
        [Translated("", output) for output in outputs],
    )
    streams = [[each[0] for each in references], [references[0][1], None]]
    assert metrics["bleu"].value == pytest.approx(sacrebleu.corpus_bleu(outputs, streams).score)
    assert metrics["chrf"].value == pytest.approx(sacrebleu.corpus_chrf(outputs, streams).score)
    assert "nrefs:var|case:mixed|eff:no|tok:13a" in metrics["bleu"].description


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("Größe", "13a"),
        ("你好，世界", "zh"),
        ("世界はひとつ", "char"),
        ("สวัสดี", "char"),
        ("घर है।", "intl"),
    ],
)
def test_the_tokenizer_suits_the_script(text, tokenizer):
    assert tokenizer_for([text]) == tokenizer


def test_the_baseline_recalls_the_nearest_sentence(run):
    known = next(iter(run.split("train")))
    asked = Sentence(known.text.upper() + " Qwerty", Origin(""), (), ())
    (answer,) = scoring.nearest_translations(run.split("train"), [asked])
    assert answer.translation == known.references[0]


@pytest.mark.slow
def test_a_recurrent_recipe_trains_with_scheduled_sampling(tmp_path):
    settings = {"scheduled_sampling": 0.5, "units": 16, "checks": 1, "length_limit": 0}
    out = tmp_path / "run"
    seqwright.train(
        "translation", "sample", recipe="recurrent", settings=settings, max_steps=30, out=out
    )
    curve = json.loads((out / "checkpoints/history.json").read_bytes())["curve"]
    assert curve[-1]["loss"] < curve[0]["loss"] - 0.5


def test_score_refuses_a_long_pair_and_scores_the_others_as_if_alone(run):
    def scored(texts):
        return run.export.call("score", text=texts, translation=texts, length_penalty=1.0)

    longest = (TEXTS[1] * 99)[: serving.MAX_SCORED_CHARACTERS]
    together, alone = scored([TEXTS[0], longest + "a", longest]), scored(TEXTS[:1])
    assert together["reason"].tolist() == [b"", b"longer than 2000 characters", b""]
    assert together["score"][:2] == pytest.approx([alone["score"][0], 0], abs=1e-4)
    _, height, width = alone["attention"].shape
    np.testing.assert_allclose(
        together["attention"][:1, :height, :width], alone["attention"], atol=1e-5
    )
