"""`seqwright train TASK`."""

from typing import Any

import click

import seqwright
from seqwright.api.job import configure
from seqwright.cli.common import (
    TaskGroup,
    job_options,
    job_settings,
    print_trained,
    training_options,
)
from seqwright.shared.config.recipes import describe
from seqwright.shared.contract import AnyTask
from seqwright.tasks import TASKS


class TaskCommand(click.Command):
    """A task's own command, whose help ends with its settings."""

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        defaults = configure(TASKS[str(self.name)], None, None, {})
        with formatter.section("Settings for --set, with the default recipe's values"):
            settings = [row for row in describe(defaults) if not row[0].startswith("data.")]
            formatter.write_dl([(f"{key}={value}", text) for key, value, text in settings], 36)


def _command_for(task: AnyTask) -> click.Command:
    @click.command(task.name, cls=TaskCommand, help=task.summary)
    @job_options(task)
    @training_options("The run folder; by default under saved_models/.")
    def command(**options: Any) -> None:
        print_trained(seqwright.train(task.name, **job_settings(task, options)))

    return command


train = TaskGroup("train", "Check the data, train, export, and write the report.", _command_for)
