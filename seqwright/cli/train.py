"""`seqwright train TASK`."""

import shlex
from typing import Any

import click

import seqwright
from seqwright.api.configuring import configure
from seqwright.cli.common import Command, data_options, given, print_scores, set_option
from seqwright.shared.contract import AnyTask
from seqwright.shared.recipes import describe
from seqwright.tasks import TASKS


@click.group(subcommand_metavar="TASK [OPTIONS]")
def train() -> None:
    """Check the data, train, export, and write the report."""


class TaskCommand(Command):
    """A task's own command, whose help ends with its settings."""

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        defaults = configure(TASKS[str(self.name)], None, None, {})
        with formatter.section("Settings for --set, with the default recipe's values"):
            settings = [row for row in describe(defaults) if not row[0].startswith("data.")]
            formatter.write_dl([(f"{key}={value}", text) for key, value, text in settings], 36)


def _add_command(task: AnyTask) -> None:
    recipes = ", ".join(sorted(path.stem for path in task.folder.glob("recipes/*.toml")))
    named = ", ".join(task.named_sets)

    @train.command(task.name, cls=TaskCommand, help=task.summary)
    @click.option("--data", metavar="NAME|PATH", help=f"A file, a folder, or one of: {named}.")
    @click.option("--dev", metavar="PATH", help="Data that chooses the best model.")
    @click.option("--test", metavar="PATH", help="Data for the report.")
    @click.option("--recipe", metavar="NAME|FILE", help=f"A TOML file, or one of: {recipes}.")
    @set_option("Change a setting of the recipe.")
    @click.option(
        "--from", "start_from", metavar="MODEL", help="hf://ORG/MODEL, a model's folder, or a run."
    )
    @click.option("--max-minutes", type=float, help="Shorten the run to fit this time.")
    @click.option(
        "--max-steps", type=int, help="Shorten the run to this many steps; 0 only converts."
    )
    @click.option("--seed", type=int, help="Seed of all that is random.")
    @click.option("--out", metavar="RUN", help="The run folder; by default under saved_models/.")
    @click.option("--resume", is_flag=True, help="Continue the run of the same command.")
    @data_options([task])
    def command(settings: dict[str, object], **options: Any) -> None:
        reading = {name: options.pop(name) for name in task.config_type().data.model_dump()}
        run = seqwright.train(task.name, settings=settings | given(reading), **options)
        if len(run.folder.split("test")):
            print_scores(run, seqwright.Scores.read(run.folder.report))
        click.echo(f"Export:  {run.export_path}")
        next_command = ["seqwright", "predict", str(run.path), task.example_input]
        click.echo(f"Next:    {shlex.join(next_command)}")


for _task in TASKS.values():
    _add_command(_task)
