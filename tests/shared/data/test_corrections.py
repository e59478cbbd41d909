import json

import pytest

import seqwright

TRAIN = "".join(f"ticket {n};{'ab'[n % 2]};user {n // 2}\n" for n in range(80))
OPTIONS = {"delimiter": ";", "text_column": "1", "label_column": "2", "group_column": "3"}


def corrections(write, *pairs):
    marker = {"seqwright_review": "2030-01-01T00:00:00Z"}
    records = ({"text": text, **marker, "label": label} for text, label in pairs)
    return write("fixed.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def labels_by_split(data):
    return {name: {e.text: e.label for e in split} for name, split in data.splits.items()}


def test_a_correction_takes_the_split_of_its_row_whatever_the_order(checked, write):
    original = write("tickets.csv", TRAIN)
    expected = labels_by_split(checked("sentiment", original, settings=OPTIONS)[0])
    chosen = {name: next(iter(rows)) for name, rows in expected.items()}
    fixed = corrections(write, (chosen["train"], "old"), *((x, "c") for x in chosen.values()))
    for name, text in chosen.items():
        expected[name][text] = "c"
    for files in ([original, fixed], [fixed, original]):
        data, _ = checked("sentiment", files, settings=OPTIONS)
        assert labels_by_split(data) == expected
        assert sum(map(len, data.splits.values())) == 80


def test_a_corrected_test_row_is_not_trained_on_and_a_new_text_is_added(checked, write):
    original, test = write("tickets.csv", TRAIN), write("held.csv", "Held Out;a;x\nother;b;y\n")
    fixed = corrections(write, ("held out", "b"), ("brand new", ["a", "b"]), ("nothing", []))
    found = labels_by_split(checked("sentiment", [original, fixed], test=test, settings=OPTIONS)[0])
    assert found["test"] == {"held out": "b", "other": "b"}
    rest = found["train"] | found["dev"]
    assert (rest["brand new"], rest["nothing"], len(rest)) == ("a + b", "(none)", 82)


def test_the_corrections_of_another_task_are_refused(checked, write):
    with pytest.raises(seqwright.UserError, match=r"fixed\.jsonl, line 1: .* it needs spans"):
        checked("ner", ["sample", corrections(write, ("text", "a"))])
