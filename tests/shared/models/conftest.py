import json
from pathlib import Path

import pytest

from seqwright.api.job import Job


@pytest.fixture(scope="session")
def tiny():
    """From a name such as ner-bert to its checkpoint, which `make_checkpoints.py` wrote."""
    return lambda name: Path(__file__).with_name("checkpoints") / name


@pytest.fixture(scope="session")
def expected(tiny):
    return lambda name: json.loads((tiny(name) / "expected.json").read_bytes())


@pytest.fixture(scope="session")
def converted():
    """From a task and a checkpoint to its spec and its learner, without a run."""

    def convert(task, source):
        job = Job.of(task, settings={"max_steps": 0}, start_from=source)
        return job.start_spec, job.start.learner(job.start_spec)

    return convert
