"""`seqwright audit TASK`."""

import json
from pathlib import Path
from typing import Any

import click

import seqwright
from seqwright.api.audit import check_output, write_suspects
from seqwright.cli.common import TaskGroup, job_options, job_settings
from seqwright.shared.console import print_table, say
from seqwright.shared.contract import AnyTask
from seqwright.shared.report.blocks import shortened

SHOWN = 20


def _command_for(task: AnyTask) -> click.Command:
    @click.command(task.name, help=task.summary)
    @job_options(task, held_out=False)
    @click.option("--output", type=Path, help="A .csv, .tsv, .xlsx or .jsonl file for all of them.")
    @click.option("--overwrite", is_flag=True, help="Replace the --output file if it exists.")
    @click.option("--json", "as_json", is_flag=True, help="A line of JSON for each.")
    def command(output: Path | None, overwrite: bool, as_json: bool, **options: Any) -> None:
        if output:
            check_output(output, options["data"], overwrite)
        suspects = seqwright.audit(task.name, **job_settings(task, options))
        say(f"{len(suspects):,} labels are in doubt.")
        if output:
            write_suspects(suspects, output)
            say(f"Wrote {output}.")
        if as_json:
            for suspect in suspects:
                click.echo(json.dumps(suspect))
        elif suspects and not output:
            _print_likeliest(suspects)

    return command


def _print_likeliest(suspects: list[dict[str, Any]]) -> None:
    rows = [("score", "where", "label", "suggested", "text")]
    for each in suspects[:SHOWN]:
        cells = (Path(each["origin"]).name, each["label"], each["suggested"], each["text"])
        where, label, suggested, text = (shortened(" ".join(x.split()), 70) for x in cells)
        rows.append((f"{each['score']:.3f}", where, label, suggested, text))
    print_table(rows)
    if suspects[SHOWN:]:
        say(f"These are the first {SHOWN}. --output FILE writes them all.")


audit = TaskGroup(
    "audit", "Rank the labels that are probably wrong.", _command_for, lambda task: bool(task.audit)
)
