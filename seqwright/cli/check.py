"""`seqwright check TASK`."""

import dataclasses
import json
from typing import Any

import click

import seqwright
from seqwright.cli.common import Command, job_options, job_settings
from seqwright.shared.contract import AnyTask
from seqwright.tasks import TASKS

_COLOURS = {"good": "green", "warn": "yellow", "fail": "red"}


@click.group(subcommand_metavar="TASK [OPTIONS]")
def check() -> None:
    """Read and check data as train would, in seconds."""


def _add_command(task: AnyTask) -> None:
    @check.command(task.name, cls=Command, help=task.summary)
    @job_options(task)
    @click.option("--json", "as_json", is_flag=True, help="A line per finding, with every place.")
    def command(as_json: bool, **options: Any) -> None:
        findings = seqwright.check(task.name, **job_settings(task, options))
        for finding in findings:
            if as_json:
                click.echo(json.dumps(dataclasses.asdict(finding)))
            else:
                click.echo(f"{click.style(finding.grade, _COLOURS[finding.grade])}  {finding}")
        if any(finding.grade == "fail" for finding in findings):
            raise SystemExit(1)


for _task in TASKS.values():
    _add_command(_task)
