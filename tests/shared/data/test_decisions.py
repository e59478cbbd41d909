"""Each reading is decided from evidence, or asked about."""

import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import seqwright
from seqwright.shared.data.findings import Findings
from seqwright.tasks.sentiment.config import SentimentData
from seqwright.tasks.sentiment.reading import read_labelled

ROWS = [(f"The lamp {n} is {'dim' if n % 2 else 'bright'}", "ab"[n % 2]) for n in range(30)]


def read(path, findings=None, **options):
    examples = read_labelled(path, SentimentData(**options), findings or Findings())
    return [(example.text, example.label) for example in examples]


def lines(layout, rows=ROWS):
    return "".join(layout.format(text=text, y=y) + "\n" for text, y in rows)


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label,os\n" + lines("{text},{y},Linux;x86")),
        ("a.csv", "text;label;price\n" + lines("{text};{y};1,50")),
        ("a.csv", "text,label,path\n" + lines("{text},{y},home|garden")),
        ("a.csv", "text, label\n" + lines('"{text}", {y}')),
        ("a.csv", "Meinung,Urteil\n" + lines("{text},{y}")),
        ("a.csv", ",text,label\n" + lines("7,{text},{y}")),
        ("a.txt", lines("{text};{y}")),
        ("a.txt", lines("{text}|{y}")),
        ("a.txt", lines("{y}, {text}")),
        ("a.txt", lines("__label__{y},{text}")),
        ("a.txt", lines("__label__{y} , {text}")),
        ("a.txt", lines('"__label__{y} {text} __comment__seen, fine"')),
        ("a.txt", ("text\tlabel\r\n" + lines("{text}\t{y}\r")).encode("utf-16")),
        ("a.csv", b"\xfe\xff" + lines("{text},{y}").encode("utf-16-be")),
    ],
)
def test_the_evidence_settles_the_reading(write, name, content):
    assert read(write(name, content)) == ROWS


def test_a_byte_order_mark_overrules_the_option(write):
    path = write("a.csv", "text,label\ncafé,a\n".encode("utf-8-sig"))
    assert read(path, encoding="cp1252") == [("café", "a")]


@pytest.mark.parametrize(
    ("name", "content", "question", "answer", "expected"),
    [
        (
            "a.csv",
            lines("{text};{y},1"),
            "--delimiter ';' or --delimiter ','",
            {"delimiter": ";"},
            [(text, f"{y},1") for text, y in ROWS],
        ),
        (
            "a.csv",
            "Is it safe outside,c\n" + lines("{text},{y}"),
            "--header yes or --header no",
            {"header": "no"},
            [("Is it safe outside", "c"), *ROWS],
        ),
        (
            "a.csv",
            "What did you think?,Mood\n" + lines("{text},{y}"),
            "--header yes or --header no",
            {"header": True},
            ROWS,
        ),
        (
            "a.txt",
            lines("{text}, {y}"),
            "--format csv or --format label-first",
            {"format": "csv"},
            ROWS,
        ),
    ],
)
def test_two_plausible_readings_are_named_with_the_option_that_chooses(
    write, name, content, question, answer, expected
):
    with pytest.raises(seqwright.UserError, match=f"more than one way.*Choose with {question}"):
        read(write(name, content))
    assert read(write(name, content), **answer) == expected


@pytest.mark.parametrize("task", ["sentiment", "ner", "lm", "translation", "speech", "embeddings"])
@pytest.mark.parametrize(("name", "kind"), [("a.SRT", "subtitles"), ("a.pdf", "a PDF")])
def test_a_file_of_another_kind_is_refused_by_its_name(write, task, name, kind):
    (failure,) = seqwright.check(task, write(name, lines("{text}\t{y}")))
    assert failure.grade == "fail" and f"this is {kind}" in failure.message


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_sheets_that_share_a_header_are_one_table_and_the_others_are_named(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        Cover=[("Survey",), ("by the shop",)],
        May=[("text", "label"), *ROWS[:9]],
        June=[("Label", "Text", "Shop"), *((y, text, 3) for text, y in ROWS[9:])],
    )
    assert read(path, findings := Findings()) == ROWS
    assert findings.warnings == [f"{path}: not used: sheets (see --sheet) (Cover)"]
    assert read(path, sheet="june") == read(path, sheet=3) == ROWS[9:]


def test_of_two_different_tables_in_a_workbook_neither_is_assumed(tmp_path):
    sheets = {"Old": [("text", "label"), *ROWS], "New": [("review", "stars"), ("Fine", 4)]}
    with pytest.raises(seqwright.UserError, match="--sheet 'Old' or --sheet 'New'"):
        read(workbook(tmp_path / "a.xlsx", **sheets))


def test_check_shows_the_first_examples_and_what_was_not_used(write):
    path = write("a.csv", "id,text,label,reply,shop\n" + lines("1,{text},{y},Thanks a lot,Oslo"))
    found = [f"{finding.grade} {finding}" for finding in seqwright.check("sentiment", path)]
    assert found[1:4] == [
        f"good a.csv, line {n + 2}: {t!r} → {y!r}" for n, (t, y) in enumerate(ROWS[:3])
    ]
    assert f"warn {path}: not used: columns of text (reply)" in found
    assert f"good {path}: columns not used: shop." in found


def test_several_text_columns_are_joined_and_several_labels_are_one_class(write):
    path = write("a.csv", "subject,body,late,rude,why\nHi,Where?,1,0,a|b\n,Go,1,1,b\nOk,,0,0,\n")
    texts = {"text_column": ["subject", "body"]}
    flagged = read(path, label_column=["late", "rude"], **texts)
    assert flagged == [("Hi\nWhere?", "late"), ("Go", "late + rude"), ("Ok", "(none)")]
    separated = read(path, label_column="why", label_separator="|", **texts)
    assert [label for _, label in separated] == ["a + b", "b", "(none)"]


def test_an_empty_list_is_unlabelled_unless_some_row_has_two_labels(write):
    records = [{"text": "x", "label": []}, {"text": "y", "label": ["a"]}]
    assert read(write("a.jsonl", jsonl(records))) == [("y", "a")]
    records.append({"text": "z", "label": ["b", "a"]})
    assert dict(read(write("a.jsonl", jsonl(records)))) == {"x": "(none)", "y": "a", "z": "a + b"}


def studio_task(text, y):
    result = [{"from_name": "mood", "type": "choices", "value": {"choices": [y]}}]
    skipped = {"was_cancelled": True, "result": []}
    annotations = [{"result": result}, skipped] if y else []
    return {"id": 1, "data": {"body": text, "rating": 5}, "annotations": annotations}


def short_export(text, y):
    times = {"created_at": "2024-05-01T10:00:00Z", "lead_time": 2.5}
    return {"note": text, "id": 1, "mood": y, "annotator": 1, "annotation_id": 1, **times}


def prodigy_choice(text, y):
    return {
        "text": text,
        "options": [{"id": "a"}],
        "accept": [y or "a"],
        "answer": "accept" if y else "ignore",
    }


@pytest.mark.parametrize(
    "record",
    [
        studio_task,
        short_export,
        prodigy_choice,
        lambda text, y: {"text": text, "label": y or "b", "answer": "accept" if y else "reject"},
        lambda text, y: {"id": 1, "text": text, "cats": [y] if y else [], "entities": []},
    ],
)
def test_annotation_tools_exports_give_only_what_was_labelled(write, record):
    records = [record(*row) for row in [("Not done yet", None), *ROWS]]
    assert read(write("a.json", json.dumps(records))) == ROWS


def test_rejecting_prodigys_only_label_is_the_other_class(write):
    answers = {"x": "accept", "y": "reject", "z": "ignore"}
    records = [
        {"text": text, "label": "SPAM", "answer": answer} for text, answer in answers.items()
    ]
    assert read(write("a.jsonl", jsonl(records))) == [("x", "SPAM"), ("y", "not SPAM")]


def test_a_hugging_face_parquet_file_gives_its_class_names(tmp_path):
    features = {"label": {"names": ["bad", "good"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pyarrow.table({"text": ["x", "y", "z"], "label": [1, -1, 0]}, metadata=metadata)
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == [("x", "good"), ("z", "bad")]
