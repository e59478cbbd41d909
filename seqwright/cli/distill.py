"""`seqwright distill RUN`."""

from typing import Any

import click

import seqwright
from seqwright.api.inputs import InputOptions
from seqwright.cli.common import given, input_options, print_trained, set_option, training_options


@click.command()
@click.argument("run")
@click.option(
    "--unlabelled",
    type=click.Path(dir_okay=False),
    help="A table, or a text per line, for the teacher to label.",
)
@input_options
@click.option("--recipe", metavar="FILE", help="A TOML file of changes to the recipe student.")
@set_option("Change a setting of the recipe.")
@training_options("The student's folder; by default, the teacher's with -student.")
def distill(columns: tuple[str, ...], settings: dict[str, object], **options: Any) -> None:
    """Train a small, fast student on a run's labels and on its answers for unlabelled text."""
    reading = {name: options.pop(name) for name in InputOptions.model_fields if name in options}
    settings |= given({**reading, "text_column": columns})
    print_trained(seqwright.distill(settings=settings, **options))
