import base64
import io
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import soundfile
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

import seqwright
from seqwright.tasks import TASKS


def b64(content):
    return base64.b64encode(content).decode()


def example(task):
    """As a request sends it, and as `Run.predict` takes it."""
    given = TASKS[task].example_input
    if TASKS[task].predictor.input_name == "text":
        return given, given
    return {"b64": b64(content := Path(given).read_bytes())}, content


def ask(client, name, *inputs, **settings):
    return client.post(f"/models/{name}/predict", json={"inputs": inputs, "settings": settings})


def test_answers_are_those_of_predict_and_fit_the_schema(run, serve):
    task, client = run.task.name, serve(run.task.name)
    sent, given = example(task)
    answers = ask(client, task, sent, 7).json()
    assert answers[0] == run.predict([given])[0]
    assert set(answers[1]) == {run.task.predictor.input_name, "error"}

    document = client.get("/openapi.json").json()
    operation = document["paths"][f"/models/{task}/predict"]["post"]
    request, response = (
        part["content"]["application/json"]["schema"] | {"components": document["components"]}
        for part in (operation["requestBody"], operation["responses"]["200"])
    )
    settings = run.config.decoding.model_dump(exclude={*run.task.predictor.owner_settings})
    jsonschema.validate({"inputs": [sent], "settings": settings}, request)
    jsonschema.validate(answers, response)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate([{run.task.predictor.input_name: ""}], response)


def test_every_task_has_a_page_and_a_picture_in_which_text_stays_text(run, serve):
    task, client, markup = run.task.name, serve(run.task.name), "<img src=x onerror=alert(1)>"
    assert run.task.summary in client.get("/").text.replace("&#39;", "'")
    assert client.get(f"/models/{task}/report").content == (run.report / "index.html").read_bytes()
    is_text = run.task.predictor.input_name == "text"
    for sent in [example(task)[0], *([markup, "", " \n"] if is_text else [])]:
        html = client.post(f"/models/{task}/explain", json={"inputs": [sent]}).json()["html"]
        assert "<h2" in html and "<img src=x" not in html


def test_settings_change_the_answer_and_wrong_ones_are_named(serve):
    client = serve("dates", "lm")
    assert ask(client, "lm", "The", length=3, samples=2).json()[0]["more"] != []
    for settings, message in [
        ({"beam_width": 17}, "from 1 to 16"),
        ({"beam_width": "wide"}, "beam_width cannot be 'wide'"),
        ({"encoding": "x"}, "no setting 'encoding'. This model has date_order"),
    ]:
        response = ask(client, "dates", "1 May 2020", **settings)
        assert response.status_code == 422 and message in response.json()["error"]
    assert ask(client, "lm", "The", length=2001).status_code == 422


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{", b"\xff\xfe\xfd", b"[" * 100_000, b'{"inputs": "a"}', b'{"instances": []}'],
    ids=range(7),
)
def test_a_malformed_body_gets_422(serve, body):
    response = serve("sentiment").post("/models/sentiment/predict", content=body)
    assert response.status_code == 422 and list(response.json()) == ["error"]


def test_half_a_character_fails_only_itself(serve):
    body = json.dumps({"inputs": ["fine \ud83d", "fine"]})
    bad, good = serve("sentiment").post("/models/sentiment/predict", content=body).json()
    assert "not text" in bad["error"] and good["label"]


@pytest.mark.parametrize("task", ["speech", "captions"])
def test_a_file_is_uploaded_or_encoded_and_never_named(task, serve, trained):
    client, path, content = serve(task), TASKS[task].example_input, example(task)[1]
    (expected,) = trained(task).predict([content])
    playlist = f"ffconcat version 1.0\nfile '{path}'\n".encode()
    inputs = [
        b64(content),
        f"data:x/y;base64,{b64(content)}",
        path,
        f"file://{path}",
        b64(playlist),
    ]
    bare, as_url, *refused = ask(client, task, *inputs).json()
    assert [answer.keys() for answer in (bare, as_url)] == [expected.keys()] * 2
    assert all("error" in answer for answer in refused)

    files = [("inputs", ("my file", content)), ("inputs", ("empty", b""))]
    form = {"settings": '{"beam_width": 5}'}
    uploaded, empty = client.post(f"/models/{task}/predict", files=files, data=form).json()
    assert uploaded == expected | {"file": "my file"} and "empty" in empty["error"]


def test_requests_past_a_limit_get_413(serve):
    limits = {"max_inputs": 3, "max_characters": 20, "max_seconds": 2, "max_megapixels": 1}
    client = serve("sentiment", "speech", "captions", max_megabytes=0.1, **limits)
    soundfile.write(audio := io.BytesIO(), np.zeros(24_000), 16_000, format="FLAC")
    Image.new("1", (1001, 1000)).save(image := io.BytesIO(), "PNG")
    route, sound = "/models/sentiment/predict", b64(audio.getvalue())
    assert ask(client, "speech", sound).status_code == 200
    for response, option in [
        (ask(client, "sentiment", *"abcd"), "inputs"),
        (ask(client, "sentiment", "a" * 10, "é" * 11), "characters"),
        (ask(client, "speech", sound, sound), "seconds"),
        (ask(client, "captions", b64(image.getvalue())), "megapixels"),
        (client.post(route, content=b" " * 100_001), "megabytes"),
        (client.post(route, content=iter([b" " * 60_000] * 2)), "megabytes"),
    ]:
        assert response.status_code == 413 and f"--max-{option}" in response.json()["error"]


def test_requests_at_once_get_their_own_answers_and_are_counted(serve, trained):
    client, texts = serve("sentiment"), [e.text for e in trained("sentiment").split("train")][:60]

    def counts():
        families = text_string_to_metric_families(client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return {s.name: s.value for s in samples if s.labels == {"model": "sentiment"}}

    before = counts()
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda text: ask(client, "sentiment", text).json()[0], texts))
    for answer, expected in zip(answers, trained("sentiment").predict(texts), strict=True):
        assert answer == expected | {"scores": pytest.approx(expected["scores"], abs=1e-5)}
    assert counts()["seqwright_batch_size_sum"] - before["seqwright_batch_size_sum"] == 60


def test_a_new_version_is_swapped_in_and_a_broken_one_is_not(serve, copy_of):
    folder = copy_of("sentiment")
    client, seen = serve(folder), []

    def states():
        statuses = client.get("/v1/models/m").json()["model_version_status"]
        return {each["version"]: (each["state"], each["status"]["error_code"]) for each in statuses}

    def ask_until(version, state):
        deadline = time.monotonic() + 120
        while states().get(version) != state:
            seen.append(ask(client, "m", "lovely"))
            assert time.monotonic() < deadline

    shutil.copytree(folder / "export/1", folder / "half")
    weights = next(folder.glob("half/variables/*.data-*"))
    content = weights.read_bytes()
    weights.write_bytes(content[: len(content) // 2])
    (folder / "half").rename(folder / "export/2")
    ask_until("2", ("END", "UNKNOWN"))
    assert ask(client, "m", "lovely").headers["model-version"] == "1"

    (folder / "export/2/variables" / weights.name).write_bytes(content)  # the copy is finished
    ask_until("2", ("AVAILABLE", "OK"))
    seqwright.export(folder, settings={"target_precision": 0.9})
    ask_until("3", ("AVAILABLE", "OK"))
    assert "needs_review" in ask(client, "m", "lovely").json()[0]
    assert {response.status_code for response in seen} == {200}
    assert len({response.json()[0]["label"] for response in seen}) == 1
    assert states()["1"] == ("END", "OK")


def test_a_language_model_streams_what_it_would_answer(serve):
    client, body = serve("lm", "dates"), {"inputs": ["The"], "settings": {"length": 80}}
    *events, last, _ = client.post("/models/lm/stream", json=body).text.split("\n\n")
    pieces = [json.loads(event.removeprefix("data: "))["continuation"] for event in events]
    assert "".join(pieces) == ask(client, "lm", "The", length=80).json()[0]["continuation"]
    assert len(pieces) > 2 and last.startswith("event: end")
    assert client.post("/models/dates/stream", json=body).status_code == 404
    assert client.post("/models/lm/stream", json={"inputs": ["a", "b"]}).status_code == 422


def test_a_request_cannot_make_a_translator_read_files_or_its_training_data(serve, write):
    client = serve("translation")
    for setting in ({"keep": str(write("terms.txt", "dog"))}, {"memory": True}):
        assert "cannot set" in ask(client, "translation", "The dog.", **setting).json()["error"]
    assert '"keep"' not in client.get("/openapi.json").text
