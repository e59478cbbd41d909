"""The forms are those of TensorFlow Serving's source, and the values those of a TF 1 session."""

import base64

import numpy as np
import pytest
import tensorflow as tf

from seqwright.server.tf_serving import SignatureCall

TEXTS = ["Zoë left Lisbon on 3 March 1998.", "Ada"]


def predict(client, name, **body):
    return client.post(f"/v1/models/{name}:predict", json=body)


@pytest.mark.parametrize("task", ["ner", "sentiment"])
def test_every_form_of_request_gives_the_sessions_outputs(task, serve, trained):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(trained(task).export_path))
        signature = graph.signature_def["serving_default"]
        fetches = {name: info.name for name, info in signature.outputs.items()}
        expected = session.run(fetches, {signature.inputs["text"].name: TEXTS})
    client, encoded = serve(task), [{"b64": base64.b64encode(x.encode()).decode()} for x in TEXTS]
    results = [
        predict(client, path, inputs=inputs).json()["outputs"]
        for path, inputs in [(task, TEXTS), (f"{task}/versions/1", {"text": encoded, "more": 1})]
    ]
    for instances in (TEXTS, encoded, [{"text": text} for text in TEXTS]):
        rows = predict(client, task, instances=instances).json()["predictions"]
        results.append({name: [row[name] for row in rows] for name in rows[0]})
    assert all(result == results[0] and result.keys() == expected.keys() for result in results)
    for name, array in expected.items():
        if array.dtype == object:
            assert results[0][name] == np.frompyfunc(bytes.decode, 1, 1)(array).tolist()
        else:
            np.testing.assert_allclose(results[0][name], array, atol=1e-6)


def test_a_lone_output_has_no_name_and_settings_go_in_either_format(serve):
    client = serve("lm", "speech")
    settings = {"length": 4, "temperature": 1, "top_k": 0, "top_p": 1.0}
    columnar = {"text": ["a", "b"], "seed": [1, 1], **settings}
    rows = [{"text": text, "seed": 1, **settings} for text in "ab"]
    outputs = predict(client, "lm", signature_name="generate", inputs=columnar).json()["outputs"]
    by_row = predict(client, "lm", signature_name="generate", instances=rows).json()
    assert by_row == {"predictions": outputs} and list(map(type, outputs)) == [str, str]
    (row,) = predict(client, "speech", signature_name="describe", instances=[0]).json()[
        "predictions"
    ]
    assert row["sample_rate"] == 16_000 and len(repr(row["frame_seconds"])) < 6

    rows[1]["length"] = 5
    response = predict(client, "lm", signature_name="generate", instances=rows)
    assert response.status_code == 400 and "length differs" in response.json()["error"]
    too_long = columnar | {"length": 10**6}
    assert predict(client, "lm", signature_name="generate", inputs=too_long).status_code == 422


def test_status_and_metadata(serve):
    client = serve("ner")
    state = {
        "version": "1",
        "state": "AVAILABLE",
        "status": {"error_code": "OK", "error_message": ""},
    }
    for path in ("ner", "ner/versions/1"):
        assert client.get(f"/v1/models/{path}").json() == {"model_version_status": [state]}
    metadata = client.get("/v1/models/ner/metadata").json()
    assert metadata["model_spec"] == {"name": "ner", "signature_name": "", "version": "1"}
    signature = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert signature["inputs"]["text"] == {
        "dtype": "DT_STRING",
        "tensor_shape": {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False},
        "name": "serving_default_text:0",
    }


def test_errors_have_its_shape_and_its_status(serve):
    client = serve("ner", "dates")
    bad_bodies = [
        {},
        {"instances": []},
        {"instances": ["a"], "inputs": ["a"]},
        {"instances": [1]},
        {"instances": ["a", {"text": "b"}]},
        {"instances": [{"text": "a", "more": 1}]},
        {"instances": [{"b64": "!"}]},
        {"inputs": "a"},
        {"inputs": [["a"]]},
        {"inputs": {"other": ["a"]}},
        {"inputs": [["a"], []], "signature_name": "tag_tokens"},
        {"inputs": ["a"], "signature_name": "absent"},
        {"inputs": ["a"], "signature_name": ["a"]},
        {"inputs": ["a"], "signature_name": "__saved_model_init_op"},
    ]
    responses = [predict(client, "ner", **body) for body in bad_bodies]
    responses += [
        predict(client, "dates", signature_name="transcribe", inputs=inputs)
        for inputs in (["a"], *({"text": ["a"], "beam_width": x} for x in (1.5, True, 2**31)))
    ]
    responses += [client.post("/v1/models/ner:predict"), client.post("/v1/models/ner:fit")]
    assert [(x.status_code, *x.json()) for x in responses] == [(400, "error")] * len(responses)
    for response, message in [
        (predict(client, "x", inputs=["a"]), "Servable not found for request: Latest(x)"),
        (predict(client, "ner/versions/2"), "Servable not found for request: Specific(ner, 2)"),
        (client.get("/v1/models/x"), "Could not find any versions of model x"),
        (client.get("/v1/models/ner/versions/2"), "Could not find version 2 of model ner"),
    ]:
        assert (response.status_code, response.json()) == (404, {"error": message})


@pytest.mark.parametrize(("task", "calls"), [("sentiment", 1), ("ner", 2)])
def test_requests_are_merged_unless_that_would_pad_them(task, calls, served, monkeypatch):
    version, counted = served(task).version, []
    call, original = SignatureCall(version, "serving_default"), version.run.export.call
    requests = [{"text": np.array([text.encode()], object)} for text in TEXTS]
    alone = [call([request])[0] for request in requests]
    monkeypatch.setattr(
        version.run.export, "call", lambda *a, **k: counted.append(1) or original(*a, **k)
    )
    for together, expected in zip(call(requests), alone, strict=True):
        assert together["label"].tolist() == expected["label"].tolist()
        assert [x.shape for x in together.values()] == [x.shape for x in expected.values()]
    assert len(counted) == calls
