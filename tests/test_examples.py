import runpy
from functools import partial
from pathlib import Path

import pytest

import seqwright
from seqwright.tasks import TASKS

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("task", TASKS)
def test_the_example_script_trains_and_prints(task, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(seqwright, "train", partial(seqwright.train, max_steps=2))
    runpy.run_path(str(EXAMPLES / f"{task}.py"), run_name="__main__")
    (folder,) = (tmp_path / "saved_models").iterdir()
    assert seqwright.load(folder).metrics["task"] == task
    assert "Report: saved_models" in capsys.readouterr().out
