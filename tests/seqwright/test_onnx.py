"""ONNX folders of two stored runs, against the runs' own SavedModels."""

import functools
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import httpx
import numpy as np
import onnxruntime
import pytest
from filelock import FileLock
from tokenizers import Tokenizer

import seqwright
from seqwright.api import export_onnx

STORED = {"sentiment": "sentiment-roberta-tuned-2", "ner": "ner-modernbert-tuned-2"}
TEXTS = [
    "Zoë Moreau's bank flew to 東京 🙂. Dr. Okafor didn't.",
    "",
    " <br> \u200d",
    "A heading\nslow </s> delivery,\nbut lovely",
    "The kettle of Harbour Bank is lovely, and " * 60,
]
WITHOUT = "import sys; sys.modules.update(dict.fromkeys({!r})); "


def assert_alike(ours, theirs):
    def flat(value):
        if isinstance(value, dict):
            return [x for pair in value.items() for part in pair for x in flat(part)]
        return [x for part in value for x in flat(part)] if isinstance(value, list) else [value]

    assert flat(ours) == pytest.approx(flat(theirs), abs=1e-3)


@pytest.fixture(scope="session")
def exported(shared_folder):
    """From a task's name to its run and its ONNX folder."""

    @functools.cache
    def export(task):
        base = shared_folder / f"onnx-{task}"
        with FileLock(f"{base}.lock"):
            if not (base / "folder é").exists():
                archive = Path(__file__).parents[1] / f"stored_runs/{STORED[task]}.tar.xz"
                with tarfile.open(archive) as file:
                    file.extractall(base, filter="data")
                seqwright.export(base / "run", base / "folder é", format="onnx")
        return seqwright.load(base / "run"), base / "folder é"

    return export


@pytest.mark.parametrize("task", STORED)
def test_the_folder_answers_as_the_saved_model_does(exported, task):
    run, folder = exported(task)
    opened, test = seqwright.load(folder), list(run.split("test"))
    assert_alike(opened.predict(TEXTS), run.predict(TEXTS))
    assert_alike([opened.predict([text])[0] for text in TEXTS], run.predict(TEXTS))
    assert opened.predict([]) == []
    ours, theirs = (list(map(str, x.predictor().predict_examples(test))) for x in (opened, run))
    assert ours == theirs


@pytest.mark.parametrize("task", STORED)
def test_the_folder_stands_alone(exported, task, tmp_path):
    run, folder = exported(task)
    script = shutil.copytree(folder, tmp_path / "moved") / "inference.py"
    code = WITHOUT.format(["tensorflow", "keras", "seqwright", "onnx"])
    code += f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    lines = subprocess.check_output([sys.executable, "-c", code, *TEXTS], cwd=tmp_path)
    assert_alike(list(map(json.loads, lines.splitlines())), run.predict(TEXTS))


def test_another_runtime_gets_the_scores_from_the_logits(exported):
    run, folder = exported("sentiment")
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).compile().encode(TEXTS[0]).ids
    inputs = {"input_ids": [[*ids, 7, 7]], "attention_mask": [[1] * len(ids) + [0, 0]]}
    ((logits,),) = onnxruntime.InferenceSession(folder / "model.onnx").run(["logits"], inputs)
    labels = json.loads((folder / "config.json").read_bytes())["id2label"].values()
    scores = dict(zip(labels, (np.exp(logits) / np.exp(logits).sum()).tolist(), strict=True))
    assert scores == pytest.approx(run.predict(TEXTS[:1])[0]["scores"], abs=1e-4)


def test_the_commands_need_no_tensorflow_and_run_no_code_of_the_folder(exported, tmp_path):
    run, folder = exported("sentiment")
    folder = shutil.copytree(folder, tmp_path / "m")
    (folder / "inference.py").write_text("raise SystemExit(9)")
    code = WITHOUT.format(["tensorflow", "keras"]) + "from seqwright.cli import main; main()"
    command = [sys.executable, "-c", code]
    answer = subprocess.check_output([*command, "predict", folder, TEXTS[0], "--json"])
    assert_alike(json.loads(answer), run.predict(TEXTS[:1])[0])

    subprocess.run([*command, "evaluate", folder, "--data", "sample"], check=True)
    ours = seqwright.Scores.read(tmp_path / "m-evaluations/sample").metrics["accuracy"].value
    assert ours == seqwright.evaluate(run, "sample", out=tmp_path / "r").metrics["accuracy"].value

    with subprocess.Popen(
        [*command, "serve", folder, "--port=0"], stdout=subprocess.PIPE
    ) as server:
        try:
            url = next(x.split()[1].decode() for x in server.stdout if b"Endpoint:" in x)
            client = httpx.Client(trust_env=False, timeout=60)
            assert_alike(client.post(url, json={"inputs": TEXTS}).json(), run.predict(TEXTS))
            other = url.replace("/models/m/predict", "/v1/models/m:predict")
            assert "/models/m/predict" in client.post(other, json={}).json()["error"]
        finally:
            server.terminate()


def test_settings_apply_and_the_folder_holds_no_data(exported):
    run, folder = exported("sentiment")
    settings = {"target_precision": 0.9}
    assert_alike(seqwright.load(folder).predict(TEXTS, settings), run.predict(TEXTS, settings))
    content = b"".join(file.read_bytes() for file in folder.glob("*.*"))
    assert not [
        e for name in ("train", "test") for e in run.split(name) if e.text.encode() in content
    ]
    assert str(folder.parent).encode() not in content
    with pytest.raises(seqwright.UserError, match=r"no test split.*--data"):
        seqwright.evaluate(folder)


def test_what_cannot_be_exported_is_refused_with_the_way_there(trained, exported, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/mine.txt").write_text("mine")
    run, folder = exported("ner")
    for source, to, options, message in [
        (trained("ner"), "a", {}, "seqwright distill"),
        (trained("lm"), "b", {}, "no ONNX export"),
        (run, "taken", {}, "already exists"),
        (run, "c", {"format": "savedmodel", "int8": True}, "--format onnx"),
        (folder, "d", {}, "no Keras weights"),
    ]:
        with pytest.raises(seqwright.UserError, match=message):
            seqwright.export(source, tmp_path / to, **{"format": "onnx", **options})
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "mine.txt"]


def test_a_damaged_folder_is_named(exported, tmp_path):
    folder = shutil.copytree(exported("ner")[1], tmp_path / "m")
    (folder / "crf.onnx").write_bytes(b"half")
    with pytest.raises(seqwright.UserError, match="cannot be loaded"):
        seqwright.load(folder).predict(["Ada"])


def test_int8_is_refused_if_it_loses_more_than_is_allowed(exported, capsys):
    run, _ = exported("ner")
    test = list(run.split("test"))
    answers = run.predictor().predict_examples(test)
    f1 = run.task.scorer.score(test, answers)["f1"].value
    nothing = run.predictor().predict([""] * len(test))
    trials = export_onnx.Trial(answers, 4.0, 10), export_onnx.Trial(nothing, 1.0, 30)
    with pytest.raises(seqwright.UserError, match=rf"loses {f1:.2f} points.*--max-loss"):
        export_onnx._judge(run, test, *trials, f1 - 0.1)
    export_onnx._judge(run, test, *trials, f1 + 0.1)
    assert "4.0" in capsys.readouterr().err
