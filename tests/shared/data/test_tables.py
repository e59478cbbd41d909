import csv
import gzip
import io
import json
import re
import zipfile

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seqwright.shared.config.sections import TableConfig
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.pairs import read_pairs
from seqwright.shared.errors import UserError

ROWS = [("Good, really", "pos"), ('A "bad" one; no', "neg"), ("NA", "pos"), ("007", "neg")] * 3
ROWS += [("café\x85 au\u2028lait", "pos")]


def read(path, **options):
    pairs = read_pairs(path, TableConfig(**options), ["label", "stars", "rating"], Findings())
    return [(pair.text, "".join(pair.labels or ())) for pair in pairs]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


HEADED = [("text", "label"), *ROWS]
FORMS = {
    "plain.csv": saved(HEADED, lineterminator="\n"),
    "BOM and CRLF.CSV": "\ufeff" + saved(HEADED),
    "semicolons.csv": saved(HEADED, delimiter=";"),
    "excel hint.csv": "sep=;\n" + saved(HEADED, delimiter=";"),
    "quoted.tsv": saved(HEADED, delimiter="\t"),
    "unquoted.txt": "".join(f"{text}\t{label}\n" for text, label in ROWS),
    "no header.csv": saved(ROWS),
    "label first.csv": saved([row[::-1] for row in ROWS]),
    "german header.csv": saved([("Bewertung", "Stimmung"), *ROWS]),
    "spaced header.csv": saved([(" Text ", "LABEL"), *ROWS]),
    "title.csv": saved([("Reviews, May", ""), (), *HEADED[:4], ("", ""), *HEADED[4:]]),
    "joined.csv": saved(HEADED[:5] + HEADED[:1] + HEADED[5:]),
    "more columns.csv": saved([(n or "id", *row, "x") for n, row in enumerate(HEADED)]),
    "packed.csv.gz": gzip.compress(saved(HEADED).encode()),
    "lines.jsonl": "".join(json.dumps({"text": t, "label": y}) + "\n\n" for t, y in ROWS),
    "array.json": json.dumps([{"text": t, "label": y} for t, y in ROWS], indent=1),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_result(write, name):
    assert read(write(name, FORMS[name])) == ROWS


@pytest.mark.parametrize(
    ("content", "options", "texts"),
    [
        ("n,note,y\n1,a,3\n2,b,3\n3,c,1\n", {"text_column": "2", "label_column": "3"}, "abc"),
        ("type,note\nbug,a\nfeedback,bb\nbug,c\n", {"text_column": "note"}, ["a", "bb", "c"]),
        ("message,y\na,1\nMessage,2\nb,1\n", {}, ["a", "Message", "b"]),
        ("first one,\nsecond,x\nthird,y\nno 4,x\n", {}, ["first one", "second", "third", "no 4"]),
        ("aa,review\nb,review\nccc,spam\nd,review\n", {}, ["aa", "b", "ccc", "d"]),
        ("May 3,2020-05-03\n4 May 20,2020-05-04\n", {}, ["May 3", "4 May 20"]),
    ],
)
def test_no_row_of_data_is_taken_for_a_header_or_a_title(write, content, options, texts):
    assert [text for text, _ in read(write("a.csv", content), **options)] == list(texts)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [("Title",), (), ("text", "stars"), ("fine", 5, "a note"), (7, 1.0), (None, None)]:
        book.active.append(row)
    book.active["A5"].number_format = "000"
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx") == [("fine", "5"), ("007", "1")]


def workbook_of(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ([("text", "label"), *[("fine", "pos")] * 600, ("poor", '="neg"')], 602),
        ([("fine", "=1+1"), ("poor", "=1-1")], 1),
    ],
)
def test_a_needed_formula_without_a_value_is_refused(tmp_path, rows, line):
    with pytest.raises(UserError, match=f"line {line}: .*formula"):
        read(workbook_of(tmp_path / "book.xlsx", rows))


def test_formulas_in_a_title_or_another_column_do_no_harm(tmp_path):
    rows = [("=TODAY()",), ("text", "label", "sum"), ("fine", "pos", "=1+1")]
    assert read(workbook_of(tmp_path / "book.xlsx", rows)) == [("fine", "pos")]


def test_a_formula_gives_its_stored_value_even_if_that_is_empty(tmp_path):
    rows = [("text", "label"), ("fine", "=X1"), ("poor", "=X2")]
    with (
        zipfile.ZipFile(workbook_of(tmp_path / "script.xlsx", rows)) as source,
        zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as target,
    ):
        for name in source.namelist():
            xml = source.read(name).decode()
            for cell, value in [("X1", "pos"), ("X2", "")]:
                stored = f' t="str"><f>{cell}</f><v>{value}</v></c>'
                xml = re.sub(f"><f>{cell}</f>.*?</c>", stored, xml)
            target.writestr(name, xml)
    assert read(tmp_path / "saved.xlsx") == [("fine", "pos"), ("poor", "")]


def test_a_stray_quote_in_a_tab_separated_file_swallows_no_lines(write):
    rows = [('"Open quote', "0"), ("Middle", "1"), ('Closing one"', "0"), ("More", "1")]
    assert read(write("a.txt", "".join(f"{t}\t{y}\n" for t, y in rows))) == rows


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('ab ,;"\n|é', min_size=1), min_size=3, max_size=9), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_is_read_back(write, texts, delimiter):
    rows = [(text, "xy"[index % 2]) for index, text in enumerate(texts)]
    assert read(write("any.csv", saved([("text", "label"), *rows], delimiter=delimiter))) == rows


def test_the_encoding_option_works(write):
    path = write("old.csv", "text,label\nok,a\ncafé,b\n".encode("cp1252"))
    with pytest.raises(UserError, match=r"line 3: .*--encoding"):
        read(path)
    assert read(path, encoding="cp1252")[1] == ("café", "b")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "text,label\nok,a\nnot, quoted,b\nfine,a\n", "line 3: The row has 3 cells"),
        ("a.csv", 'text,label\nok,a\n"open,b\nfine,a\n', "line 3: A quoted cell"),
        ("a.csv", "x,y,z\n1,2,3\n4,5,6\n", "'x', 'y', 'z'. Choose with --text-column and --label"),
        ("a.csv", "text,stars,rating\na,1,2\n", "Several columns.*--label-column"),
        ("a.csv", "text,label\nok,a\n".encode("utf-16-le"), "--encoding"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": \n', "line 2: This is not JSON"),
        ("a.json", '[\n{"text": "a", "label": "b"},\n3]', "line 3: This is not a JSON object"),
        ("a.json", '{"reviews": [{"text": "a"}]}', "only lists and other objects"),
        ("a.xlsx", "not a zip", "xlsx"),
        ("a.csv.gz", "not gzip", "cannot be read"),
    ],
)
def test_a_bad_table_gets_a_message(write, name, content, message):
    with pytest.raises(UserError, match=message):
        read(write(name, content))
