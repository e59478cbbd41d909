import itertools
import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqwright
from seqwright.api import distill as distilling
from seqwright.api.teacher import FromTeacher
from seqwright.shared.contract import Unlabelled
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import Origin

SMALL = {"min_steps": 120, "epochs": 1, "units": 24, "word_size": 16, "learning_rate": 0.02}


def shuffled_words(run):
    words = [example.text.split() for example in run.split("train")]
    return [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in itertools.pairwise(words)]


@pytest.mark.slow
def test_a_student_of_a_run_from_scratch_learns_and_exports_to_int8(trained, cli, tmp_path):
    teacher, table = trained("sentiment"), tmp_path / "inbox.csv"
    held_out = [example.text.upper() for example in teacher.split("test")]
    pd.DataFrame({"id": 1, "body": shuffled_words(teacher) + held_out}).to_csv(table, index=False)
    settings = [f"--set={key}={value}" for key, value in SMALL.items()]
    arguments = ["--unlabelled", table, "--text-column", "body", "--out", tmp_path / "student"]
    result = cli("distill", teacher.path, *arguments, *settings)
    assert "teacher" in result.stdout and "MB against" in result.stdout

    student = seqwright.load(tmp_path / "student")
    assert not {*held_out} & {example.text for example in student.split("train")}
    assert student.metrics["start"]["accuracy"] == teacher.metrics["metrics"]["accuracy"]
    assert student.metrics["metrics"]["accuracy"]["value"] > 60
    assert "Beside its teacher" in (student.report / "index.html").read_text()

    result = cli("export", student.path, "--format", "onnx", "--int8", "--max-loss", 10)
    assert "macro_f1" in result.stderr
    ours, theirs = (x.predict(held_out) for x in (seqwright.load(result.stdout.strip()), student))
    assert np.mean([a["label"] == b["label"] for a, b in zip(ours, theirs, strict=True)]) > 0.9


@pytest.mark.slow
def test_a_student_of_a_pretrained_tagger_keeps_its_tokenizer(tmp_path):
    with tarfile.open(
        Path(__file__).parents[1] / "stored_runs/ner-modernbert-tuned-2.tar.xz"
    ) as file:
        file.extractall(tmp_path, filter="data")
    teacher = seqwright.load(tmp_path / "run")
    student = seqwright.distill(teacher, shuffled_words(teacher), settings=SMALL | {"checks": 1})
    assert student.path == tmp_path / "run-student"
    assert student.spec.backbone.tokenizer == teacher.spec.backbone.tokenizer
    assert student.history.curve[-1].loss < student.history.curve[0].loss
    folder = seqwright.load(seqwright.export(student, format="onnx"))
    texts = [example.text for example in teacher.split("test")]
    assert [a["tags"] for a in folder.predict(texts)] == [a["tags"] for a in student.predict(texts)]


def labelled_by(run, text):
    teacher = FromTeacher(run)
    teacher.load(None)
    (example,) = teacher.label(
        [Unlabelled(text, Origin("t", 1)), Unlabelled("\u200b", Origin("t"))]
    )
    return teacher._learner, example


def test_a_classifier_hands_on_its_scores(trained):
    run = trained("sentiment")
    (answer,), (_, example) = run.predict(["slow but lovely"]), labelled_by(run, "slow but lovely")
    assert example.label == answer["label"]
    gold = next(iter(run.split("train")))
    soft, hard = run.spec.vocabulary.soft_targets([example, gold])
    assert soft == pytest.approx(list(answer["scores"].values()), abs=0.003)
    assert hard.tolist() == [label == gold.label for label in answer["scores"]]


def test_a_tagger_hands_on_its_marginals(trained):
    run, text = trained("ner"), "Qwert met Ada Okafor. Zxcv flew to Lisbon."
    (answer,), (learner, example) = run.predict([text]), labelled_by(run, text)
    assert [list(span) for span in example.spans] == [
        [entity["start"], entity["end"], entity["label"]] for entity in answer["entities"]
    ]
    targets = np.concatenate(
        [ids["probabilities"] for _, ids in learner._encode([example], False, True)]
    )
    assert targets.sum(axis=1) == pytest.approx(1, abs=0.05)
    # The probability of an entity of one word is that word's marginal.
    tags, single = (
        run.spec.vocabulary.tag_set.tags,
        [e for e in answer["entities"] if " " not in e["text"]],
    )
    found = [
        targets[answer["tokens"].index(e["text"]), tags.index(f"S-{e['label']}")] for e in single
    ]
    assert single and found == pytest.approx([entity["score"] for entity in single], abs=0.006)


@pytest.mark.parametrize("kind", ["lines", "table", "frame", "list"])
def test_the_text_is_read_as_predict_reads_it(trained, write, kind):
    run, known = trained("sentiment"), next(iter(trained("sentiment").split("dev"))).text
    texts = ["one, fine", "ONE,  fine", "", known, "two"]
    given = {
        "lines": write("t.txt", "\r\n".join(texts)),
        "table": write("t.jsonl", "\n".join(json.dumps({"id": 1, "text": x}) for x in texts)),
        "frame": pd.DataFrame({"id": 1, "text": texts}),
        "list": texts,
    }[kind]
    new = distilling._new_texts(run, distilling._read(run, given, {}, Findings()), Findings())
    assert [each.text for each in new] == ["one, fine", "two"]


def test_mistakes_are_told_before_any_work(trained, write, tmp_path):
    for run, text, out, message in [
        ("lm", "a", tmp_path / "a", "cannot teach"),
        ("ner", "\n \n", tmp_path / "b", "holds no text"),
        ("ner", b"fine\ncaf\xe9\n", tmp_path / "c", "line 2"),
        ("ner", "a", trained("ner").path, "already exists"),
    ]:
        with pytest.raises(seqwright.UserError, match=message):
            seqwright.distill(trained(run), write("t.txt", text), out=out)
    assert [path.name for path in tmp_path.iterdir()] == ["t.txt"]
