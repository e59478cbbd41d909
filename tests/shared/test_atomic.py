import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from seqwright.shared.atomic import atomic_write, write_file


def test_a_failed_write_leaves_the_old_file_and_no_draft(write):
    path = write("kept.txt", "old")
    with pytest.raises(OSError), atomic_write(path) as draft:
        draft.write_text("half of the n")
        raise OSError("disk full")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_the_draft_of_a_killed_process_is_cleared_and_one_in_use_is_not(tmp_path):
    script = """
import os, pathlib, sys
from seqwright.shared.atomic import atomic_write
with atomic_write(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os.kill(os.getpid(), 9)
"""
    with atomic_write(tmp_path / "one.txt") as draft:
        draft.write_text("one")
        subprocess.run([sys.executable, "-c", script, tmp_path / "killed.txt"])
        assert len(list(tmp_path.iterdir())) == 2
        write_file(tmp_path / "two.txt", "two")
    assert {file.name for file in tmp_path.iterdir()} == {"one.txt", "two.txt"}


def test_writers_in_one_folder_do_not_clear_each_others_drafts(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write_file(tmp_path / f"{n}.txt", str(n)), range(400)))
    assert sorted(int(file.read_text()) for file in tmp_path.iterdir()) == list(range(400))
