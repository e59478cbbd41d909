import hashlib
from types import SimpleNamespace

import pooch
import pytest

from seqwright.shared.data.findings import Findings
from seqwright.shared.data.sources import NamedSet, splits_in
from seqwright.shared.errors import UserError
from seqwright.tasks import TASKS

TASK = TASKS["sentiment"]


@pytest.fixture
def load(write, checked):
    def load(rows, test=None, **settings):
        data = write("data.csv", "\n".join(["text,label,author", *rows]))
        data, findings = checked(
            "sentiment", data, test=test and write("held.csv", test), settings=settings
        )
        return SimpleNamespace(splits=data.splits, vocabulary=data.vocabulary, findings=findings)

    return load


def rows(count):
    return [f"review {n},{'ab'[n % 2]},author {n % 40}" for n in range(count)]


def texts(data, split):
    return {example.text.lower() for example in data.splits[split]}


def test_a_growing_shuffled_file_keeps_its_test_examples(load):
    small, large = load(rows(300)), load(rows(600)[::-1])
    assert texts(small, "test") < texts(large, "test")
    assert not texts(large, "test") & texts(small, "train")
    assert 40 < len(large.splits["test"]) < 80


def test_duplicates_stay_together(load):
    data = load(rows(200) + [row.upper() for row in rows(200)])
    assert not texts(data, "train") & (texts(data, "test") | texts(data, "dev"))


def test_groups_stay_together(load):
    data = load(rows(400), group_column="Author")
    groups = [{example.group for example in split} for split in data.splits.values()]
    assert sum(map(len, groups)) == 40


def test_a_label_that_training_lacks_is_named_up_front(load):
    data = load(rows(100), test="text,label\nfine,a\nodd,zzz\n")
    (warning,) = data.findings.warnings
    assert "'zzz' is not in the training data" in warning and "line 3" in warning


def test_too_little_data_is_refused(load):
    with pytest.raises(UserError, match="too little data"):
        load(rows(2))


def test_a_folder_with_named_splits_is_understood(write, tmp_path):
    paths = [[write(name, "x")] for name in ("eng.train", "Valid.CSV", "my_test.txt", "README.md")]
    assert splits_in(tmp_path, Findings()) == dict(
        zip(["train", "dev", "test"], paths, strict=False)
    )
    write("train2.csv", "x")
    with pytest.raises(UserError, match="could be the train split"):
        splits_in(tmp_path, Findings())


@pytest.mark.parametrize("names", [("the train.txt", "other.txt"), ("train/1.txt", "bus/1.txt")])
def test_a_folder_that_merely_mentions_trains_is_read_whole(write, tmp_path, names):
    for name in names:
        write(name, "x")
    assert splits_in(tmp_path, Findings()) == {"train": [tmp_path]}


def test_a_folder_that_may_or_may_not_hold_splits_is_refused(write, tmp_path):
    for name in ("a_train.csv", "a_test.csv", "more.csv"):
        write(name, "x")
    with pytest.raises(UserError, match="looks like a split"):
        splits_in(tmp_path, Findings())


def test_a_named_set_is_downloaded_once_and_checked(tmp_path, monkeypatch):
    fetched = []

    def download(url, to, *rest):
        fetched.append(url)
        (tmp_path / to).write_bytes(b"data")

    monkeypatch.delenv("SEQWRIGHT_DATA", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(pooch.core, "choose_downloader", lambda *args, **options: download)
    home = "https://example.invalid/"
    good = NamedSet("good", {"train": "a"}, home, {"a": hashlib.sha256(b"data").hexdigest()})
    assert good.fetch()["train"][0].read_bytes() == good.fetch()["train"][0].read_bytes() == b"data"
    assert fetched == [home + "a"]
    with pytest.raises(UserError, match="download failed"):
        NamedSet("bad", {"train": "a"}, home, {"a": "0" * 64}).fetch()
    with pytest.raises(UserError, match="Get it from the makers"):
        NamedSet("unpinned", {"train": "a"}, "the makers").fetch()
