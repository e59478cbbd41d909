"""Several labels, ratings, routing, the audit, and training on from a run."""

import csv
import itertools
import json
import random

import numpy as np
import pytest
from sklearn import metrics

import seqwright
from seqwright.tasks.sentiment.calibration import fit_precisions, fit_thresholds

QUICK = {"min_steps": 40, "epochs": 1, "checks": 1, "units": 8, "shapes": 1}
TOPICS = {"late": "it arrived late", "rude": "the driver was rude", "broken": "the box is broken"}
OPENINGS = [f"{a} {b}," for a in ("hello", "hi", "dear", "sorry", "well") for b in "abcdefgh"]


@pytest.fixture
def train(tmp_path):
    numbers = itertools.count()

    def train(data, settings=(), **options):
        out = tmp_path / f"run{next(numbers)}"
        return seqwright.train(
            "sentiment", data, settings=QUICK | dict(settings), out=out, **options
        )

    return train


def test_each_of_several_labels_is_learnt_on_its_own(train, cli, write, tmp_path):
    sets = [[], ["late"], ["rude"], ["broken"], ["late", "rude"], ["rude", "broken"]]
    rows = [
        {"text": " and ".join([opening, *map(TOPICS.get, labels)]), "labels": labels}
        for opening in OPENINGS
        for labels in sets
    ]
    run = train(rows)
    unseen, nothing = run.predict(["the box is broken and it arrived late", "hello b,"])
    assert sorted(unseen["labels"]) == ["broken", "late"] and unseen["label"] in unseen["labels"]
    assert (nothing["labels"], nothing["label"]) == ([], None)
    assert run.export.call("serving_default", text=[TOPICS["rude"]])["chosen"].tolist() == [
        [False, False, True]
    ]
    assert next(iter(run.metrics["metrics"])) == "micro_f1"
    cli(
        "predict",
        run.path,
        "--input",
        write("a.txt", "the driver was rude\n"),
        "--output",
        tmp_path / "o.csv",
    )
    header, row = csv.reader((tmp_path / "o.csv").read_text("utf-8-sig").splitlines())
    assert header[1:4] == ["predicted_labels", "predicted_score", "predicted_runner_up"]
    assert row[1] == "rude"


def test_numbers_get_a_rating_and_a_target_precision_marks_the_unsure(train):
    words = {1: "awful", 3: "passable", 5: "superb"}
    rows = [{"text": f"{o} {word}", "stars": n} for o in OPENINGS for n, word in words.items()]
    run = train(rows, {"target_precision": 0.9})
    clear, mixed, blank = run.predict(["hi a, superb", "awful passable superb", ""])
    assert clear["rating"] == pytest.approx(
        sum(int(k) * p for k, p in clear["scores"].items()), 1e-4
    )
    assert clear["rating"] > 4.5 and 2 < mixed["rating"] < 4 and "rating" not in blank
    assert run.metrics["metrics"]["mae"]["value"] < 0.3
    assert not clear["needs_review"] and blank["needs_review"]
    assert run.predict(["hi a, superb"], {"target_precision": 0.99999})[0]["needs_review"]
    assert "needs_review" not in run.predict(["superb"], {"target_precision": 0})[0]
    bare = run.export.call("serving_default", text=["hi a, superb"])
    assert bare["rating"] == pytest.approx([clear["rating"]], 1e-4) and not bare["needs_review"]


def test_the_precision_table_finds_the_threshold_that_delivers():
    random = np.random.default_rng(0)
    confidence = random.random(5000)
    is_right = random.random(5000) < confidence**2  # overconfident
    table = fit_precisions(confidence, is_right, 1001)
    threshold = np.argmax(table >= 0.8) / 1000
    assert (1 + threshold + threshold**2) / 3 == pytest.approx(0.8, abs=0.02)  # the mean of c²


def test_thresholds_raise_the_micro_f1_of_a_label_whose_scores_are_too_low():
    random = np.random.default_rng(0)
    true = random.beta(0.5, 1, (3000, 2))
    gold, scores = random.random(true.shape) < true, true * [1, 0.4]
    thresholds = fit_thresholds(scores, gold)
    fitted, plain = (
        metrics.f1_score(gold, scores >= t, average="micro") for t in (thresholds, 0.5)
    )
    assert thresholds[1] < 0.6 * thresholds[0] and fitted > plain + 0.1


def test_the_audit_ranks_flipped_labels_first_and_keeps_text_as_text(cli, write, tmp_path):
    rows = [[f"={opening} {text}", label] for opening in OPENINGS for label, text in TOPICS.items()]
    flipped = {n: rows[n][1] for n in random.Random(0).sample(range(len(rows)), 4)}
    for number, label in flipped.items():
        rows[number][1] = "late" if label != "late" else "rude"
    data = write("tickets.csv", "text,label\n" + "".join(f'"{a}",{b}\n' for a, b in rows))
    result = cli("audit", "sentiment", "--data", data, "--json", "--output", tmp_path / "o.csv")
    found = list(map(json.loads, result.stdout.splitlines()))
    assert {(each["origin"], each["suggested"]) for each in found[:4]} == {
        (f"{data}, line {number + 2}", label) for number, label in flipped.items()
    }
    assert (tmp_path / "o.csv").read_text("utf-8-sig").splitlines()[1].startswith("\"'=")
    assert "replace the input" in cli("audit", "sentiment", "--data", data, "--output", data).stderr


@pytest.mark.slow
def test_training_on_keeps_the_old_labels_and_is_compared_with_its_start(train, trained):
    earlier, rows = (
        trained("sentiment"),
        [{"text": f"{o} buy pills", "label": "spam"} for o in OPENINGS],
    )
    run = train(rows, {"units": 16, "min_steps": 60}, start_from=earlier)
    old_test = list(earlier.split("test"))
    before, after = (
        np.mean(
            [
                a["label"] == e.label
                for a, e in zip(each.predict([e.text for e in old_test]), old_test, strict=True)
            ]
        )
        for each in (earlier, run)
    )
    assert after >= before - 0.05 and run.predict(["buy pills"])[0]["label"] == "spam"
    scores = run.metrics
    assert scores["start"]["accuracy"]["value"] == pytest.approx(
        100 * before * len(old_test) / scores["examples"]
    )
    assert "the model it began from" in " ".join(scores["summary"])
    assert "<table>" in run._repr_html_()


def test_a_new_head_drops_the_old_labels(checked, trained):
    rows = [
        {"text": f"{o} {text}", "label": label} for o in OPENINGS for label, text in TOPICS.items()
    ]
    data, _ = checked(
        "sentiment", rows, start_from=trained("sentiment"), settings={"new_head": True}
    )
    assert data.vocabulary.labels == ("broken", "late", "rude")
    assert sum(map(len, data.splits.values())) == len(rows)
