import pytest

from seqwright.shared.data.examples import Split
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import UserError
from seqwright.tasks.lm.config import LmData
from seqwright.tasks.lm.reading import read_passages, split_in_order
from seqwright.tasks.lm.records import Passage

PROSE = "".join(f"Line {n} of a long and winding text, it goes on.\n\n" for n in range(300))


@pytest.fixture
def read(write):
    def read(text, **options):
        path = write("a.txt", text)
        passages = read_passages(path, LmData(**options), Findings())
        return Split(path.with_suffix(".jsonl"), Passage).write(passages)

    return read


def parts(passages, missing=("dev", "test"), between_words=False):
    cut = list(split_in_order(passages, missing, between_words))
    return ["".join(p.text for to, p in cut if to == name) for name in ("train", "dev", "test")]


@pytest.mark.parametrize("text", [PROSE, PROSE.replace("\n", " ") + "\n", "字" * 5500 + "\n"])
def test_running_text_is_split_in_order_with_the_last_tenth_for_testing(read, text):
    train, dev, test = parts(read(text))
    middle = int(0.45 * len(text))
    assert train[:middle] + dev + train[middle:] + test == text
    assert test == text[int(0.9 * len(text)) :]
    assert len(dev) == pytest.approx(0.03 * len(text), abs=1)


def test_each_passages_context_is_the_text_before_it(read):
    position = 0
    for _, passage in split_in_order(read(PROSE), ["dev", "test"], False):
        assert PROSE[:position].endswith(passage.context)
        assert bool(passage.context) == bool(position)
        assert passage.origin.line == PROSE[:position].count("\n") + 1
        position += len(passage.text)


def test_no_word_is_cut_between_splits(read):
    split = parts(read(PROSE), between_words=True)
    assert sorted(word for part in split for word in part.split()) == sorted(PROSE.split())


def test_short_lines_are_a_list_unless_the_user_says_otherwise(read):
    names = "\ufeffada\r\n\r\n mary ann \r\nbo\r\n"
    assert [(p.text, p.is_item) for p in read(names)] == [
        ("ada", True),
        ("mary ann", True),
        ("bo", True),
    ]
    assert [p.text for p in read(names, layout="text")] == ["ada\n\n mary ann \nbo\n"]


def test_a_corpus_too_short_to_split_is_refused(read):
    with pytest.raises(UserError, match="too short to split"):
        parts(read(PROSE[:400]))
