"""`predict` from a table to a table."""

import csv
import datetime

import openpyxl
import pytest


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
    assert len(set(header)) == len(header) == 13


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
    )
    assert result.exit_code == 1 and "replace the input" in result.stderr
    assert source.read_text() == "review\nLovely\n"
