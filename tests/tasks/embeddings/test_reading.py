import io
import tarfile
import zipfile

import pytest

import seqwright
from seqwright.shared.config.sections import DataConfig
from seqwright.shared.data.findings import Findings
from seqwright.tasks.embeddings.reading import read_items
from seqwright.tasks.embeddings.records import words_of

TEXTS = {"a/one.txt": "Zoë went home.\n", "../../two.txt": "So did he.\n", "README": "No.\n"}


def read(path):
    return list(read_items(path, DataConfig(), Findings()))


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.TAR.GZ", "a.tar.bz2", "a.tar.xz"])
def test_an_archive_is_read_without_being_unpacked(name, tmp_path):
    path = tmp_path / "deep" / "down" / name
    path.parent.mkdir(parents=True)
    if name == "a.zip":
        with zipfile.ZipFile(path, "w") as archive:
            for member, text in TEXTS.items():
                archive.writestr(member, text)
    else:
        with tarfile.open(path, f"w:{name[6:].lower()}") as archive:
            for member, text in TEXTS.items():
                entry = tarfile.TarInfo(member)
                entry.size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
    assert [item.text for item in read(path)] == list(TEXTS.values())[:2]
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(seqwright.UserError, match="archive cannot be read"):
        read(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Cup mug 8.5\r\n\r\nsun car 1\r\ncup sun 2\r\nmug car 0"),
        ("a.txt", "# by people\nCup\tmug\t8.5\nsun\tcar\t1\ncup\tsun\t2\nmug\tcar\t0"),
        ("a.csv", "id,score,a,b\n1,8.5e0,Cup,mug\n2,1,sun,car"),
        ("a.csv", "Word 1;Word 2;Human (mean)\nCup;mug;8,5\nsun;car;1"),
        ("a.tsv", "word1\tword2\tPOS\tSimLex999\tconc\nCup\tmug\tN\t8.5\t3\nsun\tcar\tN\t1\t4"),
    ],
)
def test_rated_pairs_in_their_usual_forms(name, content, write):
    items = read(write(name, content))[:2]
    assert [(item.text, item.rating) for item in items] == [("cup mug", 8.5), ("sun car", 1)]


def test_analogies_know_their_sections(write):
    (item,) = read(write("a.txt", ": capitals\nOslo Norway Lima Peru\n"))
    assert (item.kind, item.section, item.gold_text()) == ("analogy", "capitals", "peru")


def test_words_are_the_same_on_the_fast_path():
    assert (
        words_of("It's 4_a-B", False)
        == words_of("It's 4_a-B é", False)[:-1]
        == [*"it s 4 a b".split()]
    )


@pytest.mark.parametrize(
    ("content", "message"), [("Few words here. " * 99, "too small"), ("a b c d\n", "no corpus")]
)
def test_what_cannot_be_learnt_from_is_refused(content, message, write):
    *_, finding = seqwright.check("embeddings", write("a.txt", content))
    assert finding.grade == "fail" and message in finding.message
