import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqwright
from seqwright.api.audit import write_suspects
from seqwright.api.review import item_id
from seqwright.tasks.ner.records import bracketed
from seqwright.tasks.ner.review import NerReviewer
from seqwright.tasks.ner.tags import Span

TEXTS = ["A lovely kettle.", "It broke at once.", "It is a kettle.", "a lovely  KETTLE.", ""]


def text_of(state):
    return "".join(piece["text"] for piece in state["item"]["pieces"])


def decide(client, state, **annotation):
    return client.put(f"/review/decisions/{state['item']['id']}", json=annotation)


def saved(path):
    records = map(json.loads, path.read_text().splitlines())
    return [(each["text"], each.get("label", each.get("spans"))) for each in records]


def test_the_least_sure_come_first_and_decisions_outlive_the_server(
    serve, trained, write, tmp_path
):
    files = write("new.txt", "\n".join(TEXTS)), tmp_path / "labels.jsonl"
    client, other = (serve("sentiment", review=files) for _ in range(2))
    answers = trained("sentiment").predict(TEXTS[:3])
    order = [a["text"] for a in sorted(answers, key=lambda a: a["scores"][a["label"]])]

    first = client.get("/review/next").json()
    second = decide(client, first, label="odd").json()
    assert [text_of(first), text_of(second), second["total"]] == [*order[:2], 3]
    assert saved(files[1]) == [(order[0], "odd")] and "odd" in second["item"]["labels"]
    assert other.get("/review/next").json() == second
    assert decide(other, first, label="overwritten").status_code == 409
    for wrong in ({}, {"label": " "}, {"label": ["a"]}, {"spans": []}, {"label": "a", "text": "b"}):
        assert decide(client, second, **wrong).status_code == 422

    third = decide(other, second, label="plain").json()
    undone = client.delete(f"/review/decisions/{first['item']['id']}").json()
    assert (text_of(undone), undone["item"]["proposed"]) == (order[0], {"label": "odd"})
    assert decide(client, third, label="plain").json()["item"] is None
    assert saved(files[1]) == [(order[1], "plain"), (order[2], "plain")]


@pytest.mark.parametrize(
    "fields", ['"label": "kept"', '"spans": [], "seqwright_review": "2030-01-01T00:00:00Z"']
)
def test_a_file_of_other_labels_is_never_replaced(serve, write, fields):
    labels = write("labels.jsonl", content := f'{{"text": "mine", {fields}}}\n')
    with pytest.raises(seqwright.UserError, match="a file of their own"):
        serve("sentiment", review=(write("new.txt", "lovely"), labels))
    assert labels.read_text() == content


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_an_audits_suspects_are_corrected_in_their_own_rows(
    suffix, serve, write, checked, tmp_path
):
    texts = ["- 🙂 [Ada] left Oslo", *(f"Bob left {n} times" for n in range(40))]
    records = [{"body": text, "spans": [[0, 3, "PER"]] * (text[0] == "B")} for text in texts]
    original = write("data.jsonl", "\n".join(map(json.dumps, records)))
    suspect = {"text": texts[0], "label": texts[0], "suggested": "- 🙂 [[Ada](PER)] left Oslo"}
    suspects, labels = tmp_path / f"suspects{suffix}", tmp_path / "labels.jsonl"
    write_suspects([suspect | {"score": 0.9, "origin": f"{original}, line 1"}], suspects)

    client = serve("ner", review=(suspects, labels))
    state = client.get("/review/next").json()
    assert (state["item"]["proposed"], state["item"]["original"]) == (
        {"spans": [[5, 8, "PER"]]},
        {"spans": []},
    )
    assert decide(client, state, spans=[[5, 8, "PER"], [6, 99, "LOC"]]).status_code == 422
    decide(client, state, spans=[[15, 19, "LOC"], [5, 8, "PER"]])
    data, _ = checked("ner", [original, labels], settings={"text_column": "body"})
    gold = [example.gold_text() for split in data.splits.values() for example in split]
    assert len(gold) == 41 and "- 🙂 [[Ada](PER)] left [Oslo](LOC)" in gold


def test_the_pages_command_trains_on_the_corrections(serve, trained, write, tmp_path, cli):
    text, labels = next(iter(trained("sentiment").split("test"))).text, tmp_path / "my labels.jsonl"
    client = serve("sentiment", review=(write("new.txt", text), labels))
    client.put(f"/review/decisions/{item_id(text)}", json={"label": "new"})
    command = (
        client.get("/review").text.partition('id="command" tabindex="0">')[2].partition("<")[0]
    )
    words = shlex.split(command.replace("&#39;", "'"))
    assert words == ["seqwright", "train", "sentiment", "--data", "sample", "--data", str(labels)]
    assert "1 replace the rows they correct, 0 are new" in cli("check", *words[2:]).output


@given(st.lists(st.tuples(st.text("ab ](P)🙂", min_size=1, max_size=5), st.booleans()), max_size=6))
def test_marked_entities_are_read_back(parts):
    text, spans = "", []
    for part, is_entity in parts:
        part = f"x{part}x" if is_entity else f" [{part} "
        spans += [Span(len(text), len(text) + len(part), "PER (x)")] * is_entity
        text += part
    assert NerReviewer().parse(text, bracketed(text, spans), None).spans == tuple(spans)
