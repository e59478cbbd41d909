import json
import tarfile
from pathlib import Path

import pytest

import seqwright
from seqwright.shared.export.calling import Export
from seqwright.shared.run_folder import FORMAT
from seqwright.tasks import TASKS

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def rounded(answer):
    return json.loads(json.dumps(answer), parse_float=lambda x: pytest.approx(float(x), abs=2e-3))


def test_each_task_has_a_stored_run_of_the_current_format():
    assert {f"{task}-{FORMAT}.tar.xz" for task in TASKS} <= {path.name for path in ARCHIVES}


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_run_opens_whole(archive, tmp_path):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")
    run = seqwright.load(tmp_path / "run")
    given = run.task.example_input
    expected = json.loads((run.path / "answers.json").read_bytes()) | {run.task.input_name: given}
    assert run.folder.is_finished
    assert run.predict([given]) == [rounded(expected)]

    before = run.metrics["metrics"]
    after = seqwright.evaluate(run).metrics
    assert {name: after[name].value for name in before} == rounded(
        {k: v["value"] for k, v in before.items()}
    )

    # The weights still fit today's model, and mean the same in it.
    run.export = Export(run.learner(run.folder.config).serving().signatures, run.folder.vocabulary)
    assert run.predict([given]) == [rounded(expected)]
