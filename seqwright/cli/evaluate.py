"""`seqwright evaluate RUN`."""

import operator
import re
from collections.abc import Collection
from dataclasses import dataclass

import click

import seqwright
from seqwright.cli.common import data_options, given, print_scores, set_option
from seqwright.shared.errors import UserError
from seqwright.shared.models.checkpoint import HUB
from seqwright.tasks import working_tasks

REQUIREMENT_MISSED = 3
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class Requirement:
    metric: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        if not (parts := re.fullmatch(r"\s*(\w+)\s*([<>]=?)\s*(\d*\.?\d+)\s*", text)):
            raise ValueError(f"{text!r} is not like 'f1>=85'. Mind the quotes in a shell.")
        return cls(parts[1].lower(), parts[2], float(parts[3]))

    def require_among(self, metrics: Collection[str]) -> None:
        if self.metric not in metrics:
            remedy = f"--require can name: {', '.join(metrics)}."
            raise UserError(f"There is no metric {self.metric!r}.", remedy)

    def is_met(self, scores: seqwright.Scores) -> bool:
        self.require_among(scores.metrics)  # some depend on the data
        return _COMPARISONS[self.comparison](scores.metrics[self.metric].value, self.bound)


@click.command()
@click.argument("run")
@click.option(
    "--data",
    metavar="NAME|PATH",
    multiple=True,
    help="Labelled data, or the run's own dev or test. May be repeated.",
)
@click.option("--against", metavar="RUN", multiple=True, help="Another run to compare with.")
@click.option(
    "--require",
    type=Requirement.parse,
    metavar="CONDITION",
    multiple=True,
    help=f"Exit with code {REQUIREMENT_MISSED} unless a condition such as 'f1>=85' holds.",
)
@set_option("Change a decoding setting.")
@click.option("--out", metavar="DIR", help="Folder for the report.")
@data_options(working_tasks())
def evaluate(
    run: str,
    data: tuple[str, ...],
    against: tuple[str, ...],
    require: tuple[Requirement, ...],
    settings: dict[str, object],
    out: str | None,
    **reading: str | None,
) -> None:
    """Score a run's export, and write a report."""
    # Of a run, these only say how to read the data.
    languages = {name: reading.get(name) for name in ("source_lang", "target_lang")}
    opened = seqwright.load(run, **languages if run.startswith(HUB) else {})
    for requirement in require:
        requirement.require_among(opened.task.scorer.metric_names(opened.spec.vocabulary))
    scores = seqwright.evaluate(
        opened, data, against=against, settings=settings | given(reading), out=out
    )
    print_scores(opened, scores)
    if missed := [requirement for requirement in require if not requirement.is_met(scores)]:
        for each in missed:
            value, wanted = scores.metrics[each.metric].value, f"{each.comparison} {each.bound:g}"
            click.echo(f"Missed: {each.metric} is {value:.4g}, not {wanted}.", err=True)
        raise SystemExit(REQUIREMENT_MISSED)
