"""`seqwright predict RUN`."""

from pathlib import Path

import click

import seqwright
from seqwright.api.files import Inputs, answer_lines, write_answers
from seqwright.cli.common import Command, given, set_option
from seqwright.shared.console import say
from seqwright.shared.recipes import adjust

_PATH = click.Path(path_type=Path, dir_okay=False, allow_dash=True)


@click.command(cls=Command)
@click.argument("run")
@click.argument("texts", nargs=-1, metavar="[TEXT|FILE]...")
@click.option("--input", "source", type=_PATH, help="A table, or an input per line; - for stdin.")
@click.option("--output", type=_PATH, help="A .csv, .tsv, .xlsx, .jsonl, .txt, .srt or .vtt file.")
@click.option("--json", "as_json", is_flag=True, help="A line of JSON per input.")
@click.option("--text-column", metavar="NAME", help="The column of a table that holds the inputs.")
@click.option("--encoding", metavar="NAME", help="Encoding of the input file.")
@set_option("Change a decoding setting.")
def predict(
    run: str,
    texts: tuple[str, ...],
    source: Path | None,
    output: Path | None,
    as_json: bool,
    text_column: str | None,
    encoding: str | None,
    settings: dict[str, object],
) -> None:
    """Answer texts, or audio or image files, with a run's export."""
    if bool(texts) == bool(source):
        raise click.UsageError("Give either inputs or --input.")
    opened = seqwright.load(run)
    config = opened.configured(settings, ["decoding"])
    config = adjust(config, given({"encoding": encoding}), ["data"])
    inputs = (
        Inputs.of_file(opened.task, source, config, text_column)
        if source
        else Inputs.of_texts(texts)
    )
    if output and output != Path("-"):
        write_answers(opened, inputs, config, output, as_json)
        say(f"Wrote {output}.")
        return
    for line in answer_lines(opened, inputs, config, as_json):
        click.echo(line)
