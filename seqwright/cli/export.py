"""`seqwright export RUN`."""

import click

import seqwright
from seqwright.cli.common import set_option


@click.command()
@click.argument("run")
@click.option(
    "--to",
    metavar="PATH",
    help="A Serving base path, by default RUN/export; or a .txt or .bin file for word vectors.",
)
@set_option("Change a decoding setting of serving_default.")
def export(run: str, to: str | None, settings: dict[str, object]) -> None:
    """Write the next version of a run's SavedModel."""
    click.echo(seqwright.export(run, to, settings))
