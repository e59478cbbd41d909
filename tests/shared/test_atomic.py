import pytest

from seqwright.shared.atomic import replacing


def test_a_failed_write_leaves_the_old_file_and_no_draft(write):
    path = write("kept.txt", "old")
    with pytest.raises(OSError), replacing(path) as draft:
        draft.write_text("half of the n")
        raise OSError("disk full")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
