"""`seqwright debias RUN`."""

from typing import Any

import click

import seqwright
from seqwright.cli.common import Command, print_table
from seqwright.tasks.embeddings.report import bias_summary


@click.command(cls=Command)
@click.argument("run")
@click.option(
    "--pairs", required=True, metavar="FILE", help="Pairs that define it, such as: she he"
)
@click.option("--equalize", metavar="FILE", help="Further pairs that are to differ only along it.")
@click.option("--keep", metavar="FILE", help="Words that rightly have it, and stay as they are.")
@click.option("--probe", metavar="FILE", help="The words on which bias is measured.")
@click.option("--out", required=True, metavar="RUN", help="The new run folder.")
def debias(run: str, **options: Any) -> None:
    """Remove one direction, such as gender, from a run's word vectors."""
    before = seqwright.load(run)
    after = seqwright.debias(before, **options)
    rows = list(bias_summary(after.folder.vocabulary.bias).rows)
    if has_report := all(each.folder.report.exists() for each in (before, after)):
        old, new = (each.metrics["metrics"] for each in (before, after))
        rows += [[name, old[name]["value"], new[name]["value"]] for name in new]
    print_table([("", "before", "after"), *((f"{n}", f"{a:.2f}", f"{b:.2f}") for n, a, b in rows)])
    click.echo("\nWhile over 50% of neighbours are from the same side, the bias can be recovered.")
    click.echo(f"Report:  {after.folder.report / 'index.html'}" if has_report else after.path)
