"""`seqwright train TASK`."""

import shlex
from typing import Any

import click

import seqwright
from seqwright.api.job import configure
from seqwright.cli.common import TaskGroup, job_options, job_settings, print_scores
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
    @click.option("--max-minutes", type=float, help="Shorten the run to fit this time.")
    @click.option(
        "--max-steps", type=int, help="Shorten the run to this many steps; 0 only converts."
    )
    @click.option("--seed", type=int, help="Seed of all that is random.")
    @click.option("--out", metavar="RUN", help="The run folder; by default under saved_models/.")
    @click.option("--resume", is_flag=True, help="Continue the run of the same command.")
    def command(**options: Any) -> None:
        run = seqwright.train(task.name, **job_settings(task, options))
        if len(run.split("test")):
            print_scores(run, seqwright.Scores.read(run.report))
        click.echo(f"Export:  {run.export_path}")
        next_command = ["seqwright", "predict", str(run.path), task.example_input]
        click.echo(f"Next:    {shlex.join(next_command)}")

    return command


train = TaskGroup("train", "Check the data, train, export, and write the report.", _command_for)
