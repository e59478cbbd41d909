"""`predict` from a table to a table."""

import csv
import datetime
import io
import json
import os
import threading
import zipfile

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seqwright.api.inputs import InputOptions, Inputs
from seqwright.api.predict import answer_lines
from seqwright.shared.data.findings import Findings


@pytest.fixture
def score(cli, trained):
    def score(source, name, *options):
        output = source.with_name(name)
        result = cli(
            "predict", trained("sentiment").path, "--input", source, "--output", output, *options
        )
        assert result.exit_code == 0, result.stderr
        return output

    return score


def rows_of(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))


def test_a_csv_keeps_its_rows_and_columns_and_no_cell_becomes_a_formula(write, score):
    source = write("in.csv", 'id;opinion\n007;"Awful\nand flimsy"\n\n-5;=1+1 lovely\nNA;a;b\n')
    rows = rows_of(score(source, "out.csv", "--text-column", "Opinion"), delimiter=";")
    assert rows[0][:4] == ["id", "opinion", "predicted_label", "predicted_score"]
    assert rows[1][:3] == ["007", "Awful\nand flimsy", "negative"]
    assert not any(rows[2])
    assert rows[3][:3] == ["-5", "'=1+1 lovely", "positive"]
    refused = dict(zip([*rows[0], "beyond"], rows[4], strict=True))
    assert (refused["predicted_label"], refused["beyond"]) == ("", "b")
    assert "3 cells" in refused["predicted_error"]


def test_a_workbook_keeps_its_types_formulas_and_other_sheets(tmp_path, score):
    book, day = openpyxl.Workbook(), datetime.datetime(2020, 5, 17)
    for row in [
        ("May",),
        ("review", "day", "sum"),
        ("Excellent lamp", day, "=1+1"),
        ("Awful", 7, "007"),
    ]:
        book.active.append(row)
    book.create_sheet("Notes").append(["kept"])
    book.save(tmp_path / "in.xlsx")
    scored = openpyxl.load_workbook(score(tmp_path / "in.xlsx", "out.xlsx"))
    assert [row[:4] for row in scored.active.values] == [
        ("May", None, None, None),
        ("review", "day", "sum", "predicted_label"),
        ("Excellent lamp", day, "=1+1", "positive"),
        ("Awful", 7, "007", "negative"),
    ]
    assert scored["Notes"]["A1"].value == "kept"


def test_text_written_to_a_workbook_is_a_string_cell(write, score):
    sheet = openpyxl.load_workbook(
        score(write("in.txt", "=SUM(A1)\n007\nbell\x07\n"), "out.xlsx")
    ).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:3]] == [
        ("=SUM(A1)", "s"),
        ("007", "s"),
    ]
    assert sheet["A4"].value.startswith("bell")


def test_a_scored_file_can_be_scored_again(write, score):
    header = rows_of(score(score(write("in.csv", "review\nLovely\n"), "once.csv"), "twice.csv"))[0]
    assert len(set(header)) == len(header) == 1 + 2 * 8


def test_the_input_is_never_replaced(cli, trained, write):
    source = write("in.csv", "review\nLovely\n")
    source.with_name("link.csv").symlink_to(source)
    result = cli(
        "predict",
        trained("sentiment").path,
        "--input",
        source,
        "--output",
        source.with_name("link.csv"),
        "--overwrite",
    )
    assert result.exit_code == 1 and "replace the input" in result.stderr
    assert source.read_text() == "review\nLovely\n"


@pytest.fixture
def answers(trained):
    def answers(path, *columns, **options):
        run = trained("sentiment")
        config = run.configured({})
        inputs = Inputs.of_source(
            path, run.task, config, InputOptions(**options), columns, Findings()
        )
        return [json.loads(line) for line in answer_lines(run, inputs, config, as_json=True)]

    return answers


def as_csv(texts, delimiter):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("n", "text"), *enumerate(texts)])
    return file.getvalue().encode(errors="surrogateescape")


def as_workbook(texts):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [("n", "text"), *enumerate(texts)]:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def as_parquet(texts):
    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), file := io.BytesIO())
    return file.getvalue()


def as_lines(texts):
    return "".join(text + "\n" for text in texts).encode(errors="surrogateescape")


LETTERS, FAULTS = "ab é🙂,;|\"'\\{\u2028", "\0\udcff"
FORMATS = {  # how to save texts, and the characters that such a file can hold
    "a.csv": (lambda texts: as_csv(texts, ","), LETTERS + FAULTS + "\n\t"),
    "b.csv": (lambda texts: as_csv(texts, ";"), LETTERS + FAULTS + "\n\t"),
    "a.tsv": (lambda texts: as_csv(texts, "\t"), LETTERS + FAULTS + "\n"),
    "a.txt": (as_lines, LETTERS + FAULTS + "\t"),
    "a.jsonl": (lambda ts: as_lines(json.dumps({"text": t}) for t in ts), LETTERS + FAULTS + "\n"),
    "a.json": (lambda ts: json.dumps([{"text": t} for t in ts]), LETTERS + FAULTS + "\n"),
    "a.xlsx": (as_workbook, LETTERS + "\n\t"),
    "a.parquet": (as_parquet, LETTERS + "\0\n\t"),
}


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_every_input_gets_exactly_one_answer_or_one_error(write, answers, name, data):
    save, alphabet = FORMATS[name]
    text = st.lists(st.sampled_from(alphabet), max_size=6).map(lambda some: "".join(some) + "x")
    texts = data.draw(st.lists(text, min_size=1, max_size=8))
    found = answers(write(name, save(texts)))
    assert len(found) == len(texts)
    for text, answer in zip(texts, found, strict=True):
        is_faulty = bool({*text} & {*FAULTS})
        assert ("error" in answer, "label" in answer) == (is_faulty, not is_faulty)
        assert is_faulty or answer["text"] == text


@pytest.mark.parametrize(
    ("name", "content", "refused"),
    [
        ("a.jsonl", '{"text": "a"}\n{"text": \n[1]\n{"text": "b"}\n', [False, True, True, False]),
        ("a.csv", 'n,text\n1,a\n2,"open\n3,b,c\n4,d\n', [False, True, True, False]),
        ("a.tsv", 'text\n"Best ever\nPoor\nIt is 6"\nGood\n', [False] * 4),
        ("a.csv", 'text\nSlow, but fine\n"Best" ever\n"Open\nGood\n', [False] * 4),
    ],
)
def test_one_bad_line_stops_nothing(write, answers, name, content, refused):
    assert ["error" in answer for answer in answers(write(name, content))] == refused


def test_a_row_keeps_every_cell_and_its_type(write, answers):
    record = {"id": 2**70, "n": 1.0, "ok": True, "meta": {"a": [1]}, "x": None, "text": "Fine"}
    (answer,) = answers(write("a.jsonl", json.dumps(record)))
    assert json.dumps(answer["row"]) == json.dumps(record)
    (answer,) = answers(write("a.csv", "text,tag,tag\nFine,a,b,c\n"))
    assert answer["row"] == {"text": "Fine", "tag": "a", "tag (2)": "b", "4": "c"}


def test_a_first_row_that_could_be_a_header_is_asked_about(cli, trained, write, answers):
    path = write("a.csv", "Customer,Your answer\nAnn,Lovely lamp\nBo,Awful\n")
    result = cli("predict", trained("sentiment").path, "--input", path, "--text-column", 2)
    assert result.exit_code == 1 and "--header yes or --header no" in result.stderr
    assert [len(answers(path, "2", header=header)) for header in ("yes", "no")] == [2, 3]


def test_all_sheets_with_the_header_are_scored_and_the_rest_is_copied_bit_for_bit(tmp_path, score):
    book = openpyxl.Workbook()
    for sheet, text in [(book.active, "Excellent lamp"), (book.create_sheet("June"), "Awful")]:
        sheet.append(["text"])
        sheet.append([text])
    book.active["AD50000"].number_format = "0.0"
    book.create_sheet("Notes").append(["kept", "=1+1"])
    book.save(source := tmp_path / "in.xlsx")
    with zipfile.ZipFile(source, "a") as archive:
        archive.writestr("xl/drawings/drawing9.xml", "<shape/>")

    before, after = zipfile.ZipFile(source), zipfile.ZipFile(output := score(source, "out.xlsx"))
    changed = [name for name in before.namelist() if before.read(name) != after.read(name)]
    assert changed == ["xl/worksheets/sheet1.xml", "xl/worksheets/sheet2.xml"]
    scored = openpyxl.load_workbook(output)
    assert [scored[name]["B2"].value for name in ("Sheet", "June")] == ["positive", "negative"]
    assert [row[:3] for row in rows_of(score(source, "out.csv"))] == [
        ["text", "sheet", "predicted_label"],
        ["Excellent lamp", "Sheet", "positive"],
        ["Awful", "June", "negative"],
    ]


def test_what_xml_cannot_hold_comes_back_from_a_workbook(write, score, answers):
    texts = ["a\uffffb", "file_x0001_name", "bell\x07"]
    output = score(write("in.txt", "\n".join([*texts, "long " * 9000])), "out.xlsx")
    *whole, cut = (answer["text"] for answer in answers(output))
    assert whole == texts and cut.endswith("[cut to fit the cell]")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_output_replaces_only_when_told_and_keeps_links_and_mode(cli, trained, write, link):
    target = write("old.txt", "precious")
    target.chmod(0o640)
    link(target, output := target.with_name("link.txt"))
    command = ["predict", trained("sentiment").path, "Excellent lamp", "--output", output]
    assert "--overwrite" in cli(*command).stderr and target.read_text() == "precious"
    assert cli(*command, "--overwrite").exit_code == 0
    assert target.read_text().startswith("positive") and target.stat().st_mode & 0o777 == 0o640


def test_output_can_be_a_pipe(cli, trained, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    assert cli("predict", trained("sentiment").path, "Awful", "--output", pipe).exit_code == 0
    reader.join()
    assert received[0].startswith("negative") and pipe.is_fifo()


def test_formats_that_cannot_be_read_or_written_are_refused(cli, trained, write, tmp_path):
    run, notes = trained("sentiment").path, write("notes.md", "# Notes")
    for words, message in [
        (["predict", run, "Fine", "--output", tmp_path / "a.TextGrid"], "cannot be written"),
        (["predict", run, "Fine", "--output", tmp_path / "a.srt"], "cannot be written"),
        (["export", run, "--to", tmp_path / "a.onnx"], "cannot be written"),
        (["predict", run, "--input", notes], "this is Markdown"),
        (["predict", run, notes], "give it to --input"),
    ]:
        result = cli(*words)
        assert result.exit_code == 1 and message in result.stderr
    assert list(tmp_path.iterdir()) == [notes]


def test_a_label_studio_task_is_answered_for_its_text(write, score):
    task = {"id": 3, "data": {"text": "Lovely"}, "annotations": []}
    [answer] = json.loads(score(write("in.json", json.dumps([task])), "out.json").read_bytes())
    assert answer["text"] == "Lovely" and answer["row"].items() >= task.items()


@pytest.mark.parametrize(
    ("content", "texts"),
    [("text\tlabel\nLovely\tpos\n", ["Lovely"]), ("a\tb\nc\n", ["a\tb", "c"]), ("", [])],
)
def test_a_txt_is_a_table_only_with_a_header(content, texts, write, score):
    answers = json.loads(score(write("in.txt", content), "out.json").read_bytes())
    assert [answer["text"] for answer in answers] == texts
