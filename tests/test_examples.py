import re
import runpy
from pathlib import Path

import pytest

import seqwright
from seqwright.tasks import BUILT_IN

EXAMPLES = Path(__file__).parents[1] / "examples"
PRINTED = {
    "ner": r"PER +[\d.]+ +Zoë Moreau",
    "sentiment": r"positive +[\d.]+ +The lamp is a delight",
    "lm": r"temperature 0.5\nOne morning, (?s:.*)\bthe\b",
    "dates": r"Day first: 2018-06-05",
    "translation": r"-0\.\d+  Der alte Hund findet einen Ball\.",
    "speech": r" to +[\d.]+ +(go|stop|up|down|left|right|yes|no)\n",
    "embeddings": r"king - man \+ woman -> \[.*'queen'",
    "captions": r"sample.png: .*red",
}


@pytest.mark.parametrize("task", BUILT_IN)
def test_the_example_script_prints_a_right_prediction(task, copy_of, monkeypatch, capsys):
    """Its arguments are checked, and the tests' own run on that data stands in for its training."""

    def train(name, **options):
        assert (name, options["data"]) == (task, "sample")
        assert not [each for each in seqwright.check(name, **options) if each.grade == "fail"]
        return run

    run = seqwright.load(copy_of(task))
    monkeypatch.setattr(seqwright, "train", train)
    runpy.run_path(str(EXAMPLES / f"{task}.py"), run_name="__main__")
    assert re.search(PRINTED[task], capsys.readouterr().out)
