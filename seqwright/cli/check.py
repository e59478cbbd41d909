"""`seqwright check TASK`."""

import dataclasses
import json
from typing import Any

import click

import seqwright
from seqwright.cli.common import TaskGroup, job_options, job_settings
from seqwright.shared.contract import AnyTask

_COLOURS = {"good": "green", "warn": "yellow", "fail": "red"}


def _command_for(task: AnyTask) -> click.Command:
    @click.command(task.name, help=task.summary)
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

    return command


check = TaskGroup("check", "Read and check data as train would, in seconds.", _command_for)
