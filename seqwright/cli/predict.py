"""`seqwright predict RUN`."""

import os
from pathlib import Path
from typing import Any

import click

import seqwright
from seqwright.api.inputs import InputOptions, Inputs
from seqwright.api.predict import answer_lines, write_answers
from seqwright.api.predict_folder import write_folder
from seqwright.cli.common import given, input_options, set_option
from seqwright.shared.config.recipes import build_section
from seqwright.shared.console import say
from seqwright.shared.data.findings import Findings
from seqwright.shared.errors import UserError


@click.command()
@click.argument("run")
@click.argument("texts", nargs=-1, metavar="[TEXT|FILE]...")
@click.option(
    "--input",
    "source",
    type=click.Path(path_type=Path, allow_dash=True),
    help="A table, an input per line, or a folder of recordings or images; - for stdin.",
)
@click.option(
    "--output",
    metavar="PATH",
    help="A .csv, .tsv, .xlsx, .jsonl, .txt, .srt, .vtt, .TextGrid or .eaf file; or a folder, "
    "which gets a file for each recording or image.",
)
@click.option("--output-format", metavar="SUFFIX", help="Of the files in a folder; by default srt.")
@click.option("--overwrite", is_flag=True, help="Replace the --output file if it exists.")
@click.option("--json", "as_json", is_flag=True, help="A line of JSON per input.")
@input_options
@set_option("Change a decoding setting.")
def predict(
    run: str,
    texts: tuple[str, ...],
    source: Path | None,
    output: str | None,
    output_format: str | None,
    overwrite: bool,
    as_json: bool,
    columns: tuple[str, ...],
    settings: dict[str, object],
    **reading: Any,
) -> None:
    """Answer texts, or audio or image files, with a run's export."""
    if bool(texts) == bool(source):
        raise click.UsageError("Give either inputs or --input.")
    opened = seqwright.load(run)
    config = opened.configured(settings)
    if source:
        options, findings = build_section(InputOptions, given(reading)), Findings()
        inputs = Inputs.of_source(source, opened.task, config, options, columns, findings)
        findings.announce()
    else:
        if opened.task.predictor.input_name == "text":
            _require_no_file_names(texts)
        inputs = Inputs.of_texts(texts)
    if output and output != "-":
        path = Path(output)
        takes_files = opened.task.predictor.input_name == "file"
        is_implied = not path.suffix and (
            output_format or (takes_files and source and source.is_dir())
        )
        if path.is_dir() or output.endswith("/") or (is_implied and not path.exists()):
            format = output_format or ("json" if as_json else None)
            written, refused = write_folder(opened, inputs, config, path, format, overwrite)
            say(
                f"Wrote {written:,} files to {path}."
                + (f" {refused:,} were refused." if refused else "")
            )
        else:
            write_answers(opened, inputs, config, path, as_json, overwrite)
            say(f"Wrote {path}.")
        return
    for line in answer_lines(opened, inputs, config, as_json):
        click.echo(line)


def _require_no_file_names(texts: tuple[str, ...]) -> None:
    for text in texts:
        if os.path.isfile(text):  # noqa: PTH113 (Path.is_file raises if the name is too long)
            remedy = "To read it, give it to --input. To answer its name, pipe that to --input -."
            raise UserError("This is a file, and the model takes text.", remedy, Path(text))
