"""Scoring a run's export on labelled data, and writing the report."""

import dataclasses
import itertools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from seqwright.api.converting import load
from seqwright.api.run import Run
from seqwright.shared.atomic import draft_folder, write_file
from seqwright.shared.config import Config
from seqwright.shared.contract import Evaluation
from seqwright.shared.data.checks import count_shared
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.loading import read_split
from seqwright.shared.data.locating import DataArgument, Given, as_given, find_split
from seqwright.shared.errors import UserError, without_folders
from seqwright.shared.metrics import Estimate
from seqwright.shared.recipes import Settings, adjust, flatten
from seqwright.shared.report import sections
from seqwright.shared.report.blocks import Section
from seqwright.shared.runtime import own_random_state

_REPORT_FILES = {
    "index.html": (b"Data and settings", b"95% bootstrap interval"),
    "metrics.json": (b'"optimistic": ', b'"baseline": '),
    "predictions.jsonl": (b'"expected": ', b'"origin": '),
}
"""Each with what it always holds."""


@dataclass(frozen=True)
class Scores:
    """The content of `metrics.json`, and the folder that it was written to."""

    task: str
    split: str
    examples: int
    metrics: Mapping[str, Estimate]
    baseline: Mapping[str, Estimate]
    optimistic: bool
    """Whether most of the examples trained or chose the model."""
    folder: Path

    @classmethod
    def read(cls, folder: Path) -> "Scores":
        fields = json.loads((folder / "metrics.json").read_bytes())
        for part in ("metrics", "baseline"):
            fields[part] = {name: Estimate(**values) for name, values in fields[part].items()}
        return cls(**fields, folder=folder)

    def write(self) -> None:
        fields = {k: v for k, v in dataclasses.asdict(self).items() if k != "folder"}
        write_file(self.folder / "metrics.json", json.dumps(fields, indent=2) + "\n")


@own_random_state()
def evaluate(
    run: str | Path | Run,
    data: DataArgument = None,
    *,
    against: Sequence[str | Path | Run] = (),
    settings: Settings | None = None,
    out: str | Path | None = None,
) -> Scores:
    """Score a run on `data`, or on its own test split, and write a report to the folder `out`.

    Without `out`, only the plain evaluation replaces the run's `report/`. Any other goes to a
    folder under its `evaluations/`.
    """
    run, others, settings = load(run), [load(other) for other in against], settings or {}
    task, config = run.task, run.configured(settings, ["data", "decoding"])
    for other in others:
        if other.task is not task:
            cause = f"This is a {other.task.name} run, and {run.path} is a {task.name} run."
            raise UserError(cause, "Compare runs of one task.", other.path)
    given = as_given(data)
    folder = Path(out).expanduser() if out else _default_folder(run, given, others, settings)
    if out:
        _require_only_a_report(folder, run)
    split, examples, findings = _examples(run, given, config)
    if not examples:
        raise UserError(
            f"The run has no {split} split.", "Name labelled data with --data.", run.path
        )
    folder.mkdir(parents=True, exist_ok=True)
    # A report is passed on, so it names no folders of this machine.
    examples = [
        dataclasses.replace(e, text=without_folders(e.text)) if e.name else e for e in examples
    ]

    train = run.folder.split("train")
    predictions = task.attempt(run.export, examples, config)
    vocabulary, trained = run.folder.vocabulary, partial(run.learner, config)
    evaluation = Evaluation(config, vocabulary, run.export, train, examples, predictions, trained)
    metrics = task.score(examples, predictions) | task.further_scores(evaluation)
    baseline = task.score(examples, task.baseline(evaluation)) if len(train) else {}
    seen = count_shared(examples, itertools.chain(train, run.folder.split("dev")))
    scores = Scores(
        task.name,
        split,
        len(examples),
        {name: metric.estimate() for name, metric in metrics.items()},
        {name: metric.estimate() for name, metric in baseline.items()},
        optimistic=seen > len(examples) / 2,
        folder=folder,
    )

    headline = next(iter(metrics))
    body = [
        sections.scores(
            metrics, scores.metrics, scores.baseline, task.baseline_name if baseline else ""
        ),
        *([_comparison(run, others, evaluation, headline)] if others else []),
        *task.sections(evaluation),
        sections.by_length(
            examples, task.length_unit, headline, metrics[headline], baseline.get(headline)
        ),
        *([sections.training(run.folder.history)] if run.folder.history.steps else []),
        sections.provenance(
            list(map(without_folders, [*run.folder.manifest.findings, *findings])),
            _settings_used(run, config),
        ),
    ]
    _write_report(run, scores, evaluation, body)
    return scores


def cautions(run: Run, scores: Scores) -> list[str]:
    """Reasons to trust the scores less than their intervals say."""
    found = []
    if scores.optimistic:
        found.append("These scores are optimistic: most of this data trained or chose the model.")
    if run.folder.manifest.source == "sample":
        found.append("This run used the small sample data, so its scores mean little.")
    if run.folder.manifest.start:
        found.append(
            "If the model that this run began from has seen this data, scores are too high."
        )
    return found


def _examples(run: Run, data: Sequence[Given], config: Config) -> tuple[str, list[Any], list[str]]:
    """The name of the split, its examples, and what was found in reading them."""
    first = data[0] if data else "test"
    if not data[1:] and first in ("dev", "test"):
        return str(first), list(run.folder.split(str(first))), []
    if isinstance(first, str) and (named := run.task.named_sets.get(first)):
        if list(data) == [run.folder.manifest.source]:
            return _examples(run, [], config)  # which may have been cut from the set's one file
        usual = type(config.data)()  # the set's settings fill what the run left open
        unset = {name for name, value in config.data if value == getattr(usual, name)}
        config = adjust(config, {k: v for k, v in named.settings.items() if k in unset}, ["data"])
    findings = Findings()
    sources = find_split(run.task, data, config, "test", findings)
    with draft_folder() as scratch:
        split = read_split(run.task, sources, "test", config, findings, scratch)
        run.task.check(split, run.folder.vocabulary, findings)
        findings.announce()
        name = " + ".join(source.name for source in sources)
        return name, list(split), findings.notes + findings.warnings


def _require_only_a_report(folder: Path, run: Run) -> None:
    """Files of the report's names are replaced only if an earlier evaluation wrote them."""
    remedy = "Choose another --out, or move it away."
    owner = folder.resolve().parent
    if folder.name == "report" and (owner / "run.json").is_file() and owner != run.path.resolve():
        raise UserError("This is the report of another run.", "Choose another --out.", folder)
    for name, marks in _REPORT_FILES.items():
        if (file := folder / name).exists() and not all(m in file.read_bytes() for m in marks):
            raise UserError("The report would replace this, which is no report's.", remedy, file)


def _settings_used(run: Run, config: Config) -> dict[str, object]:
    """A pretrained model brings its own sizes, whatever the model's settings say."""
    unused = ("model.",) if run.is_pretrained else ()
    return {
        key: without_folders(value) if isinstance(value, str) else value
        for key, value in flatten(config).items()
        if key == "model.dropout" or not key.startswith(unused)
    }


def _default_folder(
    run: Run, data: Sequence[Given], others: Sequence[Run], settings: Settings
) -> Path:
    if not (data or others or settings):
        return run.folder.report
    parts = [Path(str(each)).name for each in data or ["test"]]
    parts += [f"{key} {value}" for key, value in settings.items()]
    parts += [f"against {other.path.name}" for other in others]
    return run.path / "evaluations" / "-".join(re.findall(r"\w+", " ".join(parts)))[:100]


def _comparison(
    run: Run, others: Sequence[Run], evaluation: Evaluation[Any, Any, Any, Any], headline: str
) -> Section:
    task, examples, contenders = run.task, evaluation.examples, []
    for each in (run, *others):
        predictions = evaluation.predictions
        if each is not run:
            predictions = task.attempt(each.export, examples, each.configured({}, []))
        size = sum(file.stat().st_size for file in each.export_path.rglob("*") if file.is_file())
        metric = task.score(examples, predictions)[headline]
        name, answers = each.path.resolve().name, list(map(task.gist, predictions))
        contenders.append(sections.Contender(name, metric, answers, each.folder.history, size))
    return sections.comparison(headline, examples, contenders)


def _write_report(
    run: Run, scores: Scores, evaluation: Evaluation[Any, Any, Any, Any], body: Sequence[Section]
) -> None:
    from seqwright.shared.report.page import render

    records = (
        run.record(prediction)
        | {"expected": example.expected(), "origin": without_folders(str(example.origin))}
        for example, prediction in zip(evaluation.examples, evaluation.predictions, strict=True)
    )
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    write_file(scores.folder / "predictions.jsonl", lines)
    manifest = run.folder.manifest
    made = f"Trained on {manifest.source}" if run.folder.history.steps else "Converted"
    subtitle = (
        f"{run.task.summary} {made}{f' from {manifest.start}' if manifest.start else ''}, "
        f"scored on {scores.examples:,} examples ({scores.split})."
    )
    page = render(run.path.resolve().name.partition("@")[0], subtitle, cautions(run, scores), body)
    write_file(scores.folder / "index.html", page)
    scores.write()
