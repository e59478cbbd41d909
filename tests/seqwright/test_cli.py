import json
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

import seqwright

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("words", "code", "printed"),
    [
        (["--help"], 0, "debias"),
        (["train", "lm", "--help"], 0, "training.learning_rate"),
        (["train", "ner", "--data", "nope"], 1, "no such file"),
    ],
)
def test_help_and_early_mistakes_need_no_tensorflow(words, code, printed):
    script = "import sys; sys.modules['tensorflow'] = None; from seqwright.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert result.returncode == code and "Traceback" not in result.stderr
    assert printed in (result.stderr if code else result.stdout)


@pytest.mark.parametrize("script", ["train.py", "evaluate.py"])
def test_the_scripts_at_the_top_are_the_commands(script):
    result = subprocess.run(
        [sys.executable, script, "--help"], cwd=ROOT, capture_output=True, text=True
    )
    assert f"Usage: {script}" in result.stdout


def test_train_prints_results_on_stdout_and_no_noise_on_stderr(tmp_path):
    command = [
        sys.executable,
        "-m",
        "seqwright",
        "train",
        "sentiment",
        "--data",
        "sample",
        "--max-steps",
        "2",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (
        "accuracy" in result.stdout
        and "seqwright predict saved_models/sentiment-sample" in result.stdout
    )
    assert "scores mean little" in result.stderr
    assert not any(word in result.stderr.lower() for word in ("tensorflow", "absl", "keras"))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "no such file"),
        ("", [], "empty"),
        ("text,label\n", [], "no usable examples"),
        ("text,label\na,b\n", ["--text-column", "review"], "no column 'review'"),
        ("text,label\na,b\n", ["--encoding", "klingon"], "no text encoding"),
        ("text,label\na,b\n", ["--set", "epoch=3"], "Did you mean training.epochs"),
        ("text,label\na,b\n", ["--recipe", "fastest"], "no recipe 'fastest'"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(
    cli, write, tmp_path, content, options, message
):
    data = tmp_path / "a.csv" if content is None else write("a.csv", content)
    result = cli("train", "sentiment", "--data", data, "--out", tmp_path / "run", *options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("run.json", None, "not a run"),
        ("run.json", "{", "damaged"),
        ("run.json", '{"format": 99}', "format 99"),
        ("export/1/saved_model.pb", "junk", "export cannot be loaded"),
        ("data/test.jsonl", "junk", "line 1: The example is damaged"),
        ("data/vocabulary.json", None, "missing"),
    ],
)
def test_a_broken_run_folder_gives_one_message(cli, copy_of, part, content, message):
    path = copy_of("sentiment")
    (path / part).unlink() if content is None else (path / part).write_text(content)
    result = cli("evaluate", path)
    assert result.exit_code == 1 and message in result.stderr


def test_predict_gives_a_json_line_for_each_line_of_input(cli, trained):
    result = cli(
        "predict", trained("ner").path, "--input", "-", "--json", input="a\u2028b\r\n\nOslo"
    )
    assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == [
        "a\u2028b",
        "",
        "Oslo",
    ]


def test_require_has_its_own_exit_code_and_dev_scores_are_marked(cli, trained, tmp_path):
    path = trained("sentiment").path
    met = cli("evaluate", path, "--data", "dev", "--out", tmp_path, "--require", "accuracy>=50")
    assert met.exit_code == 0 and "optimistic" in met.stderr
    assert "optimistic" in (tmp_path / "index.html").read_text()
    missed = cli("evaluate", path, "--out", tmp_path, "--require", "accuracy > 100")
    assert missed.exit_code == 3 and "Missed: accuracy" in missed.stderr


def test_mistakes_in_evaluate_stop_it_before_any_work(cli, trained, write, tmp_path):
    path, page = trained("sentiment").path, write("site/index.html", "my home page")
    mistyped = cli("evaluate", path, "--out", tmp_path / "new", "--require", "f1>=50")
    assert "no metric 'f1'" in mistyped.stderr and not (tmp_path / "new").exists()
    assert "no report's" in cli("evaluate", path, "--out", page.parent).stderr
    assert [file.read_text() for file in page.parent.iterdir()] == ["my home page"]


def test_export_writes_the_next_version_with_its_settings_and_runs_can_be_compared(
    cli, trained, copy_of
):
    path = copy_of("dates")
    report = (path / "report/metrics.json").read_bytes()
    result = cli("export", path, "--set", "date_order=mdy", "--set", "min_score=0")
    assert result.stdout == f"{path}/export/2\n"
    run = seqwright.load(path)
    assert run.export.call("serving_default", text=["05/06/2018"])["date"] == [b"2018-05-06"]
    assert run.predict(["05/06/2018"])[0]["date"] == "2018-05-06"

    page = (seqwright.evaluate(run, against=[trained("dates")]).folder / "index.html").read_text()
    assert "Against other runs" in page and "differ on 0 examples" not in page
    assert (path / "report/metrics.json").read_bytes() == report


def test_predict_answers_a_line_before_the_next_arrives(trained):
    command = [sys.executable, "-m", "seqwright", "predict", trained("ner").path, "--input", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for word in (b"one", b"two"):
            os.write(process.stdin.fileno(), word + b"\n")
            assert select.select([process.stdout], [], [], 300)[0], "it waits for more input"
            assert word in process.stdout.readline()
    assert process.returncode == 0
