"""`seqwright serve RUN...`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from seqwright.api.inputs import InputOptions, Inputs
from seqwright.api.review import Review
from seqwright.api.run import Run
from seqwright.cli.common import given, input_options
from seqwright.server.limits import Limits
from seqwright.shared.config.recipes import build_section
from seqwright.shared.data.findings import Findings

_FILE = click.Path(path_type=Path, dir_okay=False)


def _limit_options(command: Any) -> Any:
    for name, field in reversed(Limits.model_fields.items()):
        text = f"{field.description}  [default: {field.default}]"
        command = click.option(f"--{name.replace('_', '-')}", metavar="N", help=text)(command)
    return command


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("--host", default="127.0.0.1", help="Any but loopback needs SEQWRIGHT_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), default=8501, help="8501; 0 for any.")
@click.option("--review", type=_FILE, help="Texts to check, or the --output of `audit`.")
@click.option("--labels", type=_FILE, help="The .jsonl file for the review's decisions.")
@input_options
@_limit_options
def serve(
    runs: tuple[str, ...],
    host: str,
    port: int,
    review: Path | None,
    labels: Path | None,
    columns: tuple[str, ...],
    **options: Any,
) -> None:
    """Serve runs or hf:// models over HTTP, each with a playground."""
    from seqwright.server import running

    if bool(review) != bool(labels) or (review and runs[1:]):
        raise click.UsageError("A review needs one run, --review and --labels.")
    if labels and (labels.suffix.lower() != ".jsonl" or not labels.absolute().parent.is_dir()):
        raise click.UsageError("--labels must name a .jsonl file, in a folder that exists.")
    limits = build_section(Limits, given({name: options.pop(name) for name in Limits.model_fields}))
    reading = build_section(InputOptions, given(options))

    def start_review(run: Run) -> Review:
        assert review and labels
        findings = Findings()
        inputs = Inputs.of_source(review, run.task, run.config, reading, columns, findings)
        findings.announce()
        return Review(run, inputs, labels)

    def announce(url: str, names: Sequence[str]) -> None:
        click.echo(f"Playground:  {url}/")
        if review:
            click.echo(f"Review:      {url}/review")
        for name in names:
            click.echo(f"Endpoint:    {url}/models/{quote(name)}/predict")

    running.serve(runs, host, port, limits, start_review if review else None, announce)
