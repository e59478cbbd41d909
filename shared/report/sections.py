"""The sections that every task's report has."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seqwright.shared.data.examples import Example
from seqwright.shared.metrics.bootstrap import Estimate, Metric, paired_test
from seqwright.shared.report.blocks import Cell, Chart, Line, ReportTable, Section, shortened
from seqwright.shared.training.history import History

EXAMPLES_SHOWN = 20


@dataclass(frozen=True)
class ComparedRun:
    """One run in a comparison."""

    name: str
    metric: Metric
    answers: Sequence[str]
    history: History
    export_bytes: int


def score_table(
    ours: Mapping[str, Estimate], baseline: Mapping[str, Estimate], start: Mapping[str, Estimate]
) -> ReportTable:
    columns = {"This model": ours, "Baseline": baseline} | ({"Its start": start} if start else {})
    rows = [[name, *(str(column.get(name, "")) for column in columns.values())] for name in ours]
    return ReportTable(["Score", *columns], rows)


def scores(
    metrics: Mapping[str, Metric],
    ours: Mapping[str, Estimate],
    baseline_scores: Mapping[str, Estimate],
    start: Mapping[str, Estimate],
    baseline_name: str,
) -> Section:
    table = score_table(ours, baseline_scores, start)
    rows = [
        [*row, _explained(metric)] for row, metric in zip(table.rows, metrics.values(), strict=True)
    ]
    return Section(
        "Scores",
        "The range after each score is its 95% bootstrap interval: how far it might move on "
        "another sample of the same kind of data. A rate of exactly 0 or 100 gets no range, though "
        "another sample could hold a few exceptions. "
        + (
            f"The baseline is {baseline_name}."
            if baseline_name
            else "There is no training data to fit a baseline on."
        ),
        [ReportTable([*table.header, "Meaning"], rows)],
    )


def by_group(title: str, groups: Iterable[Hashable], name: str, metric: Metric) -> ReportTable:
    """A metric for each group of examples, in the groups' sorted order."""
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    rows: list[list[Cell]] = [
        [str(group), len(members[group]), metric.subset(members[group]).value]
        for group in sorted(members, key=str)
    ]
    return ReportTable([title, "Examples", name], rows)


def by_length(
    examples: Sequence[Example], unit: str, name: str, ours: Metric, baseline: Metric | None
) -> Section:
    lengths = np.array([len(example) for example in examples])
    quartile = np.searchsorted(np.quantile(lengths, [0.25, 0.5, 0.75, 0.95]), lengths)
    rows: list[list[Cell]] = []
    for group in np.unique(quartile):
        members = np.flatnonzero(quartile == group).tolist()
        span = " to ".join(
            f"{end:,}" for end in sorted({min(lengths[members]), max(lengths[members])})
        )
        reference: Cell = baseline.subset(members).value if baseline else ""
        rows.append([span, len(members), ours.subset(members).value, reference])
    return Section(
        "By length",
        "The headline score on short and on long inputs. Small groups give rough figures.",
        [ReportTable([unit.capitalize(), "Examples", name, "Baseline"], rows)],
    )


def training(history: History) -> Section:
    curve, checks = history.curve, history.checks
    steps = [point.step for point in curve]
    dev = Line("", [check.step for check in checks], [check.score for check in checks], "o-")
    trained = f"{history.parameters:,}"
    if history.trained_parameters not in (None, history.parameters):
        trained = f"{history.trained_parameters:,} of the {trained}"
    kept = f"Step {history.best.step:,} did best on the development split, and is kept."
    if not history.best.step:
        kept = "The development split showed no clear gain, so the network is kept as it was."
    return Section(
        "Training",
        f"{trained} weights were trained for {history.steps:,} steps in "
        f"{history.seconds / 60:.1f} minutes. {kept} The gradient norm is taken before clipping; "
        "spikes in it mean unstable training.",
        [
            Chart("step", "training loss", [Line("", steps, [p.loss for p in curve])]),
            Chart("step", "gradient norm", [Line("", steps, [p.gradient_norm for p in curve])]),
            Chart("step", f"development {history.metric}", [dev]),
        ],
    )


def comparison(name: str, examples: Sequence[Example], runs: Sequence[ComparedRun]) -> Section:
    ours = runs[0]
    rows: list[list[Cell]] = []
    for run in runs:
        gap, p = paired_test(ours.metric, run.metric)
        test = ["", ""] if run is ours else [str(gap), f"{p:.3f}"]
        cost = [run.export_bytes / 1e6, run.history.seconds / 60]
        rows.append([run.name, str(run.metric.estimate()), *test, *cost])

    differing = [
        [shortened(example.text), example.gold_text(), *map(shortened, answers)]
        for example, *answers in zip(examples, *(run.answers for run in runs), strict=True)
        if len(set(answers)) > 1
    ]
    header = ["Run", name, f"{ours.name} minus this", "p", "Export, MB", "Training, min"]
    return Section(
        "Against other runs",
        f"The runs were scored on the same examples. A p below 0.05 in the "
        "paired bootstrap test means that the choice of examples is unlikely to explain the gap; "
        f"another training seed still might. The runs differ on {len(differing):,} examples.",
        [
            ReportTable(header, rows),
            ReportTable(
                ["Input", "Expected", *(run.name for run in runs)],
                differing[:EXAMPLES_SHOWN],
                len(differing),
            ),
        ],
    )


def provenance(findings: Sequence[str], settings: Mapping[str, object]) -> Section:
    grouped: dict[str, list[str]] = defaultdict(list)
    for key, value in settings.items():
        section, _, name = key.partition(".")
        grouped[section] += [f"{name}={value}"] if value not in (None, ()) else []
    return Section(
        "Data and settings",
        "How the data was read, and the settings of the run.",
        [
            ReportTable(["Data"], [[finding] for finding in findings]),
            ReportTable(
                ["Section", "Settings"], [[k, ", ".join(v)] for k, v in grouped.items() if v]
            ),
        ],
    )


def _explained(metric: Metric) -> str:
    return f"{metric.description}; {'higher' if metric.higher_is_better else 'lower'} is better"
