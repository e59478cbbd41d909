"""Scoring a run's export on labelled data, and writing the report."""

import dataclasses
import itertools
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from seqwright.api.converting import load
from seqwright.api.run import Run
from seqwright.shared.atomic import write_file
from seqwright.shared.config import Config
from seqwright.shared.contract import Evaluation
from seqwright.shared.data.checks import count_shared
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.loading import find_split, read_split
from seqwright.shared.errors import UserError
from seqwright.shared.metrics import Estimate
from seqwright.shared.recipes import Settings, adjust, flatten
from seqwright.shared.report import sections
from seqwright.shared.report.blocks import Section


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


def evaluate(
    run: str | Path | Run,
    data: str | Path | None = None,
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
    split, examples, findings = _examples(run, data, config)
    if not examples:
        raise UserError(
            f"The run has no {split} split.", "Name labelled data with --data.", run.path
        )
    folder = Path(out).expanduser() if out else _default_folder(run, data, others, settings)
    folder.mkdir(parents=True, exist_ok=True)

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
            [*run.folder.manifest.findings, *findings], _settings_used(run, config)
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


def _examples(
    run: Run, data: str | Path | None, config: Config
) -> tuple[str, list[Any], list[str]]:
    """The name of the split, its examples, and what was found in reading them."""
    if data is None or data in ("dev", "test"):
        return str(data or "test"), list(run.folder.split(str(data or "test"))), []
    if data == run.folder.manifest.source and data in run.task.named_sets:
        return _examples(run, "test", config)  # which may have been cut from the set's one file
    if isinstance(data, str) and (named := run.task.named_sets.get(data)):
        usual = type(config.data)().model_dump()  # the set's settings fill what the run left open
        unset = {name for name, value in config.data if value == usual[name]}
        config = adjust(config, {k: v for k, v in named.settings.items() if k in unset}, ["data"])
    path, findings = find_split(run.task, data, config, "test"), Findings()
    with tempfile.TemporaryDirectory() as scratch:
        split = read_split(run.task, path, config, findings, Path(scratch, "examples.jsonl"))
        run.task.check(split, run.folder.vocabulary, findings)
        findings.announce()
        return path.name, list(split), findings.notes + findings.warnings


def _settings_used(run: Run, config: Config) -> dict[str, object]:
    """A pretrained model brings its own sizes, whatever the model's settings say."""
    unused = ("model.",) if run.is_pretrained else ()
    return {
        k: v for k, v in flatten(config).items() if k == "model.dropout" or not k.startswith(unused)
    }


def _default_folder(
    run: Run, data: str | Path | None, others: Sequence[Run], settings: Settings
) -> Path:
    if not (data or others or settings):
        return run.folder.report
    parts = [Path(data or "test").name, *(f"{key} {value}" for key, value in settings.items())]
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
        run.record(prediction) | {"expected": example.expected(), "origin": str(example.origin)}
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
