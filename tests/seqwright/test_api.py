"""Calling Seqwright from Python, with data that is in memory."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import seqwright
from seqwright.tasks import TASKS


def sizes(task, data, **settings):
    findings = seqwright.check(task, data, settings=settings)
    assert not [finding for finding in findings if finding.grade == "fail"]
    return [f.message for f in findings if f.message.startswith(("train:", "dev:", "test:"))]


@pytest.mark.parametrize("name", ["sentiment", "ner", "dates", "translation", "speech", "captions"])
def test_a_data_frame_and_its_records_are_read_as_their_file_is(name, monkeypatch):
    (path,) = TASKS[name].reader.named_sets["sample"].fetch()["train"]
    monkeypatch.chdir(path.parent)
    if path.suffix == ".jsonl":
        frame = pd.read_json(path, lines=True)
    else:
        frame = pd.read_csv(path, sep="\t" if path.suffix == ".tsv" else ",")
    assert sizes(name, frame) == sizes(name, frame.to_dict("records")) == sizes(name, path)


def test_a_language_model_takes_a_column_of_text(write):
    names = [f"name{n}" for n in range(90)]
    assert sizes("lm", pd.DataFrame({"name": names})) == sizes("lm", write("a", "\n".join(names)))


def test_evaluate_takes_a_data_frame_and_a_gap_is_no_label(trained, tmp_path):
    frame = pd.DataFrame(
        {"text": ["Excellent lamp", "Awful", "Hm"], "label": ["positive", "negative", None]}
    )
    scores = seqwright.evaluate(trained("sentiment"), frame, out=tmp_path)
    assert (scores.examples, scores.metrics["accuracy"].value) == (2, 100)


def test_predict_answers_a_data_frames_rows(trained):
    run, frame = (
        trained("sentiment"),
        pd.DataFrame({"n": [1, 2], "said": ["Awful", None], "by": "Bo"}),
    )
    first, second = run.predict(frame, column="said")
    assert first == run.predict(["Awful"])[0] | {"row": {"n": 1, "said": "Awful", "by": "Bo"}}
    assert second["label"] is None
    with pytest.raises(seqwright.UserError, match="which column"):
        run.predict(frame)


def test_predict_takes_audio_as_bytes_and_arrays(trained):
    run = trained("speech")
    path = Path(run.task.example_input)
    samples, rate = soundfile.read(path, dtype="int16")
    inputs = [
        path,
        path.read_bytes(),
        (samples, rate),
        (np.stack([samples] * 2) / 2**15, rate),
        None,
    ]
    *answers, refused = run.predict(inputs)
    assert len({answer["transcript"] for answer in answers}) == 1 and answers[0]["transcript"]
    assert "error" in refused


def test_predict_takes_images_as_bytes_and_arrays(trained):
    run = trained("captions")
    path = Path(run.task.example_input)
    pixels = np.asarray(Image.open(path).convert("RGB"))
    *answers, refused = run.predict(
        [path, path.read_bytes(), pixels, pixels / 255, Image.open(path), b"x"]
    )
    assert len({(answer["caption"], round(answer["score"], 4)) for answer in answers}) == 1
    assert "error" in refused


def test_the_host_keeps_its_global_state(tmp_path):
    script = """
import csv, gc, os, random, sys
import numpy as np
import rich.style  # its import draws a random number

def state():
    seeds = random.getstate(), np.random.get_state()[1].tobytes()
    return csv.field_size_limit(), gc.get_freeze_count() > 0, os.environ["KERAS_BACKEND"], seeds

os.environ["KERAS_BACKEND"] = "jax"
gc.freeze()
before = state()
import seqwright
records = [{"text": f"{'good' if n % 2 else 'bad'} {n}", "label": n % 2} for n in range(60)]
seqwright.check("sentiment", "sample")
run = seqwright.train("sentiment", records, max_steps=2, settings={"units": 4}, out=sys.argv[1])
print(run.predict(["good"])[0]["label"], [a == b for a, b in zip(before, state())])
"""
    command = [sys.executable, "-c", script, tmp_path / "run"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout == "1 [True, True, True, True]\n", result.stderr
