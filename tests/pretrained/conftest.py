import json
from pathlib import Path

import pytest

from seqwright.api.configuring import configure
from seqwright.api.starting import find_start
from seqwright.tasks import TASKS


@pytest.fixture(scope="session")
def tiny():
    """From a name such as ner-bert to its checkpoint, which `make_checkpoints.py` wrote."""
    return lambda name: Path(__file__).with_name("checkpoints") / name


@pytest.fixture(scope="session")
def expected(tiny):
    return lambda name: json.loads((tiny(name) / "expected.json").read_bytes())


@pytest.fixture(scope="session")
def converted():
    """From a task and a checkpoint to its vocabulary and its learner, without a run."""

    def convert(task, source):
        start = find_start(TASKS[task], source)
        config = configure(TASKS[task], None, None, {"max_steps": 0}, start)
        return start.vocabulary(config), start.learner(config)

    return convert
