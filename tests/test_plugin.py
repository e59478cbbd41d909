"""The task in examples/regression, which `make test` installs. It also gets every test of `run`."""

import subprocess
import sys

import pytest

import seqwright
import seqwright.tasks
from seqwright.tasks import TASKS


@pytest.mark.skipif("regression" not in TASKS, reason="pip install ./examples/regression")
def test_an_installed_task_learns_and_has_the_commands(cli, trained):
    run = trained("regression")
    assert run.metrics["metrics"]["mae"]["value"] < run.metrics["baseline"]["mae"]["value"] / 5
    price = float(cli("predict", run.path, "antique red desk for sale").stdout)
    assert price == pytest.approx(90 + 60, abs=15)
    assert "Predicts a number" in cli("train", "--help").stdout


def test_a_broken_package_fails_only_its_own_task(cli, monkeypatch):
    monkeypatch.setattr(seqwright.tasks, "_plugins", lambda: {"odd": "no_such_module:task"})
    assert "sentiment" in cli("train", "--help").stdout
    assert "'odd' cannot be imported" in cli("train", "odd").stderr


def test_a_command_imports_only_its_own_task():
    script = """if True:
        import sys, seqwright.cli
        seqwright.cli.main(["check", "dates", "--data", "sample"], standalone_mode=False)
        print({name.split(".")[2] for name in sys.modules if name.startswith("seqwright.tasks.")})
    """
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.splitlines()[-1] == "{'dates'}"
