import numpy as np
import pytest
from gensim.models import KeyedVectors

import seqwright
from seqwright.tasks import TASKS

FOLDER = TASKS["embeddings"].folder


@pytest.fixture(scope="module")
def saved(trained, tmp_path_factory):
    return seqwright.export(trained("embeddings"), tmp_path_factory.mktemp("saved") / "a.bin")


@pytest.mark.parametrize("text", ["king - man + woman", "KING−man+Woman", "- man king woman"])
def test_neighbours_are_gensims(text, trained, saved):
    theirs = KeyedVectors.load_word2vec_format(saved, binary=True)
    words, scores = zip(*theirs.most_similar(["king", "woman"], ["man"]), strict=True)
    ours = trained("embeddings").predict([text])[0]["neighbours"]
    assert [each["word"] for each in ours] == list(words)
    assert [each["score"] for each in ours] == pytest.approx(scores, abs=1e-5)


def test_analogies_are_scored_as_gensim_scores_them(trained, saved, tmp_path):
    theirs, questions = (
        KeyedVectors.load_word2vec_format(saved, binary=True),
        FOLDER / "sample.questions.txt",
    )
    accuracy, sections = theirs.evaluate_word_analogies(questions, restrict_vocab=100)
    covered = len(sections[-1]["correct"] + sections[-1]["incorrect"])
    ours = seqwright.evaluate(trained("embeddings"), settings={"scored_words": 100}, out=tmp_path)
    assert ours.metrics["analogy"].value == pytest.approx(100 * accuracy)
    assert ours.metrics["coverage"].value == pytest.approx(100 * covered / ours.examples)


def test_an_unknown_word_is_named(trained):
    answers = trained("embeddings").predict(["king - zebra", "king-man", ""])
    assert [(a["unknown"], a["neighbours"]) for a in answers] == [
        (["zebra"], []),
        (["king-man"], []),
        ([], []),
    ]


def test_a_file_of_vectors_becomes_a_run(write, tmp_path):
    vectors = write("glove.txt", "Paris 1 0\nrome 0.9 0.1\ncat 0 1\n")
    run = seqwright.train("embeddings", start_from=vectors, max_steps=0, out=tmp_path / "run")
    assert [each["word"] for each in run.predict(["PARIS"])[0]["neighbours"]] == ["rome", "cat"]
    with pytest.raises(seqwright.UserError, match="2 numbers each, but word_size is 3"):
        seqwright.train("ner", "sample", start_from=vectors, settings={"word_size": 3})


@pytest.mark.parametrize("task", ["ner", "sentiment", "lm"])
def test_other_tasks_start_from_the_vectors(task, trained, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(seqwright.Run, "publish", lambda *args: None)
    monkeypatch.setattr("seqwright.api.train.evaluate", lambda run: None)
    source = trained("embeddings") if task == "ner" else saved
    settings = {"learning_rate": 1e-9, "checks": 1} | ({"unit": "word"} if task == "lm" else {})
    run = seqwright.train(
        task, "sample", start_from=source, settings=settings, max_steps=1, out=tmp_path
    )
    given, ours = trained("embeddings").word_vectors(), run.word_vectors()
    words = [word for word in given.words if word in ours.words]
    assert task == "lm" or "llama" in words  # which training never meets
    theirs, taken = (side.values[[side.words.index(w) for w in words]] for side in (given, ours))
    assert (
        np.corrcoef((theirs[1:] - theirs[0]).ravel(), (taken[1:] - taken[0]).ravel())[0, 1] > 0.999
    )


def test_debiasing_makes_neutral_words_equally_near_to_both_of_a_pair(
    trained, cli, write, tmp_path
):
    before, out = trained("embeddings"), tmp_path / "fair"
    lists = ["--equalize", write("a.json", '[["Queen", "King"]]'), "--keep", write("b", "nun\nyak")]
    result = cli(
        "debias", before.path, "--pairs", FOLDER / "sample.pairs.txt", *lists, "--out", out
    )
    assert "Mean lean" in result.stdout and "analogy" in result.stdout

    def gaps(run, word):
        words = [word, "she", "queen", "he", "king"]
        vectors = run.export.call("vectors", text=words)["vector"]
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return (units[1:3] - units[3:]) @ units[0]

    after = seqwright.load(out)
    assert gaps(before, "nurse")[0] > 0.05 and gaps(after, "nun")[0] > 0.05
    np.testing.assert_allclose(gaps(after, "nurse"), 0, atol=1e-5)
    page = (out / "report/index.html").read_text()
    assert "Bias, before and after" in page and "Against other runs" in page
    assert (
        cli("debias", before.path, "--pairs", write("c", "a b c"), "--out", out / "x").exit_code
        == 1
    )
