"""`seqwright.check`."""

from pathlib import Path

from seqwright.api.job import Job
from seqwright.api.run import Run
from seqwright.shared.atomic import staging_dir
from seqwright.shared.config.recipes import Settings
from seqwright.shared.data.findings import Finding, FindingList, Findings
from seqwright.shared.data.locating import DataArgument
from seqwright.shared.errors import UserError

MOST_FAILURES = 100


def check(
    task: str,
    data: DataArgument = None,
    *,
    dev: DataArgument = None,
    test: DataArgument = None,
    recipe: str | Path | None = None,
    settings: Settings | None = None,
    start_from: str | Path | Run | None = None,
) -> list[Finding]:
    """Read and check data as `train` would, without TensorFlow and without writing anything.

    Args:
        task: The task's name.
        data: As for `train`, like the other arguments.

    Returns:
        All findings, each with a `grade` ("good", "warn" or "fail"), a `message`, a `file` and its
        `places`. `train` refuses the data if any has failed; `check` raises nothing for it.
    """
    findings = Findings(max_failures=MOST_FAILURES - 1)
    try:
        job = Job.of(task, data, dev, test, recipe, settings, start_from, findings)
        with staging_dir() as scratch:
            job.check(scratch)
    except UserError as error:
        findings.failures.append(error)
    return FindingList(findings)
