"""What is named as a development or a test split is never trained on."""

import json
import tempfile
from pathlib import Path

import openpyxl
import pytest

from seqwright import UserError
from seqwright.api.job import Job


def rows(word):
    return [(f"{word} number {n}", "ab"[n % 2]) for n in range(40)]


def table(word):
    return "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows(word))


def first_words(data, test=None, **settings):
    job = Job.of("sentiment", data, None, test, None, settings, None)
    with tempfile.TemporaryDirectory() as scratch:
        splits = job.check(Path(scratch)).splits
        return {name: {e.text.split()[0] for e in split} for name, split in splits.items()}


KEPT_APART = {"train": {"learn"}, "dev": {"learn"}, "test": {"held"}}


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["training.csv"], "testing.csv"),
        (["ReviewsTrain.csv"], "ReviewsTest.csv"),
        (["trainset.csv"], "hold-out.csv"),
        (["reviews.csv"], "reviews_test.csv"),
        ([f"month{n}.csv" for n in range(12)], "test.csv"),
        (["data/train-0-of-2.csv", "data/train-1-of-2.csv"], "data/test-0-of-1.csv"),
        (["shop/train.csv", "web/train.csv"], "web/test.csv"),
    ],
)
def test_in_a_folder_and_as_several_files(write, tmp_path, train, test):
    paths = [*(write(name, table("learn")) for name in train), write(test, table("held"))]
    assert first_words(tmp_path) == first_words(paths) == KEPT_APART


def test_a_test_file_alone_is_refused_but_one_about_tests_is_not(write):
    write("shop_train.csv", table("learn"))
    for name in ("TestData.csv", "shop_dev.csv"):
        with pytest.raises(UserError, match="never trained on"):
            first_words(write(name, table("held")))
    assert first_words(write("blood_test.csv", table("learn")))["train"] == {"learn"}


def test_by_a_sheets_name_or_a_column(write, tmp_path):
    book = openpyxl.Workbook()
    for sheet, word in [(book.active, "learn"), (book.create_sheet("Test"), "held")]:
        for row in [("text", "label"), *rows(word)]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    marked = [
        (*row, split) for w, split in [("learn", "train"), ("held", "test")] for row in rows(w)
    ]
    column = write("a.csv", "text,label,split\n" + "".join(",".join(row) + "\n" for row in marked))
    assert first_words(tmp_path / "a.xlsx") == first_words(column) == KEPT_APART
    assert first_words(column, write("b.csv", table("other"))) == KEPT_APART | {"test": {"other"}}
    assert first_words(write("c.csv", table("learn")), column) == KEPT_APART


def test_a_test_file_inside_the_training_folder_is_refused(write, tmp_path):
    write("a.csv", table("learn"))
    with pytest.raises(UserError, match="would be trained on"):
        first_words(tmp_path, write("b.csv", table("held")))


def test_a_folder_called_dev_may_be_a_label(write, tmp_path):
    for n in range(40):
        write(f"{['dev', 'ops'][n % 2]}/{n}.txt", f"learn {n}")
    with pytest.raises(UserError, match="--format folders"):
        first_words(tmp_path)
    assert first_words(tmp_path, format="folders")["train"] == {"learn"}


def test_a_stray_value_in_the_column_of_splits_is_refused_and_a_blank_is_training(write):
    def marked(last):
        groups = [("learn", "train"), ("held", "PublicTest"), ("held", "test"), ("learn", last)]
        lines = [f"{text},{label},{split}\n" for w, split in groups for text, label in rows(w)]
        return write("a.csv", "text,label,split\n" + "".join(lines))

    assert first_words(marked("")) == KEPT_APART
    with pytest.raises(UserError, match="line 122: The column of splits says 'exclude'"):
        first_words(marked("exclude"))


def test_json_on_one_line_keeps_its_splits_apart(write):
    groups = [("learn", "train"), ("held", "test")]
    records = [{"text": t, "label": y, "split": split} for w, split in groups for t, y in rows(w)]
    assert first_words(write("a.json", json.dumps(records))) == KEPT_APART
