import json
import subprocess
import sys

import pytest

import seqwright
from seqwright.tasks import TASKS

ROWS = [f"review {n},{'a' if n % 10 else 'b'},author {n}" for n in range(60)]


def places(findings, grade, words):
    found = (f for f in findings if f.grade == grade and words in f.message)
    return [line for finding in found for line, _ in finding.places]


def test_every_task_checks_its_sample_without_tensorflow():
    script = """
import sys, seqwright
sys.modules["tensorflow"] = None
for task in sys.argv[1:]:
    print({finding.grade for finding in seqwright.check(task, "sample")} - {"warn"})
"""
    result = subprocess.run([sys.executable, "-c", script, *TASKS], capture_output=True, text=True)
    assert result.stdout.split() == ["{'good'}"] * len(TASKS), result.stderr


def test_duplicates_leaks_and_imbalance_warn_by_line(write, cli):
    header = "text,label,author\n"
    train = write("a.csv", header + "\n".join([*ROWS, "Review 3,b,x", "review  4,A,y"]))
    test = write("b.csv", header + "new,a,z\nREVIEW 7,a,z\nnewer,b,author 9")
    dev = write("c.csv", header + "other,a,w")
    findings = seqwright.check("sentiment", train, dev=dev, test=test, settings={"group_column": 3})
    assert places(findings, "warn", "conflicting labels") == [5, 62]
    assert places(findings, "warn", "duplicate") == [63]
    assert places(findings, "warn", "test example that is also") == [3]
    assert places(findings, "warn", "in test and also in training") == [4]

    result = cli("check", "sentiment", "--data", train, "--dev", dev, "--test", test)
    assert result.exit_code == 0
    assert "good  train: 62 examples; length 2 to 2, median 2 (words)." in result.stdout
    assert "good  2 labels in training: a 88.7%, b 11.3%." in result.stdout
    assert f"warn  {train}: the labels are imbalanced: 55 of 'a', 7 of 'b'" in result.stdout


@pytest.mark.parametrize(
    ("task", "content", "lines"),
    [
        ("sentiment", "text,label\na,b\nc,d,e\nf,g\nh,i\nj,k,l\n", [3, 6]),
        ("dates", "text,iso\n1 May 2020,2020-05-01\nx,2020-02-30\ny,soon\n", [3, 4]),
        ("ner", "Ada B-PER\nleft\n\nBo B-PER\nran O\nfar away O\n", [2, 6]),
        (
            "ner",
            '{"text": "a", "spans": [[0, 9, "X"]]}\n{"tokens": ["a"], "tags": ["O", "O"]}',
            [1, 2],
        ),
    ],
)
def test_all_unreadable_lines_fail_and_train_stops_at_the_first(task, content, lines, write, cli):
    path = write("a.txt" if task == "ner" else "a.csv", content)
    result = cli("check", task, "--data", path, "--json")
    findings = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert [n for f in findings if f["grade"] == "fail" for n, _ in f["places"]] == lines
    with pytest.raises(seqwright.UserError, match=f"line {lines[0]}:"):
        seqwright.train(task, path, out=path.with_name("run"))


@pytest.mark.parametrize(
    ("usual", "odd", "lines"),
    [("B-X I-X", "O I-X", [11]), ("B-X E-X", "B-X O", [10]), ("O I-X", "I-X B-X", [])],
)
def test_a_tag_sequence_is_illegal_by_the_files_own_scheme(usual, odd, lines, write):
    tags = [*[usual] * 3, odd, *[usual] * 3]
    path = write("a", "\n".join("w{} {}\nv {}\n".format(n, *t.split()) for n, t in enumerate(tags)))
    findings = seqwright.check("ner", path, dev=write("b", "a O"), test=write("c", "b O"))
    assert places(findings, "warn", "illegal tags") == lines
