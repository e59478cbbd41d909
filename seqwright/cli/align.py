"""`seqwright align RUN AUDIO`."""

from pathlib import Path

import click

import seqwright
from seqwright.api.align import aligned
from seqwright.api.predict import document_writer, require_writable
from seqwright.cli.common import set_option
from seqwright.shared.atomic import write_file
from seqwright.shared.console import say, warn
from seqwright.shared.data.files import read_lines
from seqwright.shared.data.formats import refuse_other_kind

_PATH = click.Path(path_type=Path, dir_okay=False)


@click.command()
@click.argument("run")
@click.argument("audio")
@click.option("--transcript", type=_PATH, required=True, help="A text file of what is said.")
@click.option("--output", type=_PATH, help="A .srt, .vtt, .TextGrid, .eaf or .json file.")
@click.option("--overwrite", is_flag=True, help="Replace the --output file if it exists.")
@click.option("--json", "as_json", is_flag=True, help="A line of JSON, as predict prints it.")
@click.option("--encoding", default="utf-8", help="Of the transcript, such as cp1252.")
@set_option("Change a decoding setting, such as channel.")
def align(
    run: str,
    audio: str,
    transcript: Path,
    output: Path | None,
    overwrite: bool,
    as_json: bool,
    encoding: str,
    settings: dict[str, object],
) -> None:
    """Find when each word of a known transcript is spoken."""
    refuse_other_kind(transcript, ["Markdown"])
    text, opened = (
        "\n".join(line for _, line in read_lines(transcript, encoding)),
        seqwright.load(run),
    )
    write = document_writer(opened, output.suffix if output else ".json", output)
    if output:
        require_writable(output, [Path(audio), transcript], overwrite)
    answer = aligned(opened, audio, text, settings)
    for doubt in answer.doubts:
        warn(f"{doubt}.")
    if output:
        write_file(output, write(answer))
        say(f"Wrote {output}.")
    elif as_json:
        click.echo(write(answer), nl=False)
    else:
        for word in vars(answer)["words"]:
            mark = "\t(not placed)" if word.placed is False else ""
            click.echo(f"{word.start:.2f}\t{word.end:.2f}\t{word.word}{mark}")
