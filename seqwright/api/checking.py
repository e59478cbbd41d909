"""Checking data as `train` would, without TensorFlow and without writing anything."""

from pathlib import Path

from seqwright.api.configuring import Job
from seqwright.api.run import Run
from seqwright.shared.atomic import draft_folder
from seqwright.shared.data.findings import Finding, Findings
from seqwright.shared.data.loading import check_data
from seqwright.shared.data.locating import DataArgument
from seqwright.shared.errors import UserError
from seqwright.shared.recipes import Settings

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
    """All findings, from good to fail. `train` refuses the data if any has the grade "fail"."""
    findings = Findings(patience=MOST_FAILURES - 1)
    try:
        job = Job.of(task, data, dev, test, recipe, settings or {}, start_from, findings)
        with draft_folder() as scratch:
            earlier = job.earlier_vocabulary()
            check_data(job.task, job.files, job.config, scratch, earlier, findings)
    except UserError as error:
        findings.failures.append(error)
    return list(findings)
