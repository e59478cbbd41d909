"""`seqwright export RUN`."""

from typing import Any

import click

import seqwright
from seqwright.api.export import FORMATS
from seqwright.cli.common import language_options, set_option


@click.command()
@click.argument("run")
@click.option(
    "--to",
    metavar="PATH",
    help="A Serving base path, by default RUN/export; a new folder for ONNX; or a .txt or .bin "
    "file for word vectors.",
)
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    default=FORMATS[0],
    help="onnx runs without TensorFlow; for ner and sentiment.",
)
@click.option("--int8", is_flag=True, help="Quantise the ONNX model, and score it against float32.")
@click.option(
    "--max-loss", default=1.0, metavar="POINTS", help="What --int8 may cost; by default 1."
)
@set_option("Change a decoding setting of serving_default.")
@language_options
def export(run: str, source_lang: str | None, target_lang: str | None, **options: Any) -> None:
    """Write the next version of a run's SavedModel, or an ONNX folder."""
    opened = seqwright.load(run, source_lang=source_lang, target_lang=target_lang)
    click.echo(seqwright.export(opened, **options))
