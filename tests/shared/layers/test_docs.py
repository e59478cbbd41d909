"""Each program in docs/layers.md prints what the page shows below it."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[3] / "docs" / "layers.md").read_text(encoding="utf-8")
PROGRAMS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
OUTPUTS = re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("program", "output"), [*zip(PROGRAMS, OUTPUTS, strict=True)], ids=["crf", "attention", "ctc"]
)
def test_a_worked_example(program, output, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(program, {"__name__": "__main__"})
    assert capsys.readouterr().out == output
