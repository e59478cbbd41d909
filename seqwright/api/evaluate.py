"""`seqwright.evaluate`: which data is scored, and where the report goes."""

import re
from collections.abc import Sequence
from pathlib import Path

from seqwright.api.load import load
from seqwright.api.run import Run
from seqwright.shared.atomic import staging_dir
from seqwright.shared.backend import preserve_random_state
from seqwright.shared.config.recipes import Settings, adjust
from seqwright.shared.config.sections import Config
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.loading import read_split
from seqwright.shared.data.locating import DataArgument, Given, as_given, find_split
from seqwright.shared.errors import UserError
from seqwright.shared.runs.evaluation import Dataset, Scores, evaluate_run

_REPORT_FILES = {
    "index.html": (b"Data and settings", b"95% bootstrap interval"),
    "metrics.json": (b'"optimistic": ', b'"baseline": '),
    "predictions.jsonl": (b'"expected": ', b'"origin": '),
}
"""Each with what it always holds."""


@preserve_random_state()
def evaluate(
    run: str | Path | Run,
    data: DataArgument = None,
    *,
    against: Sequence[str | Path | Run] = (),
    settings: Settings | None = None,
    out: str | Path | None = None,
) -> Scores:
    """Score a run's export, and write a report.

    Args:
        run: A run, its folder, an ONNX folder, or `hf://ORG/MODEL`.
        data: Labelled data, as for `train`, or "dev". By default, the run's own test split.
        against: Other runs of the same task, to compare with by a paired test.
        settings: Changes to the decoding, and reading options.
        out: The report's folder. By default only the plain evaluation replaces the run's
            `report/`, and any other goes to a folder under its `evaluations/`.

    Returns:
        The scores, with their intervals and those of the baseline.

    Raises:
        UserError: If the data cannot be read, or `out` holds files that are not a report's.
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
    dataset = _read_dataset(run, given, config)
    if not dataset.examples:
        holder = "The run" if run.has_data else "An ONNX folder"
        cause = f"{holder} has no {dataset.name} split."
        raise UserError(cause, "Name labelled data with --data.", run.path)
    return evaluate_run(run, dataset, config, folder, others)


def _read_dataset(run: Run, data: Sequence[Given], config: Config) -> Dataset:
    first = data[0] if data else "test"
    if not data[1:] and first in ("dev", "test"):
        return Dataset(str(first), list(run.split(str(first))), is_own_test=first == "test")
    if isinstance(first, str) and (named := run.task.reader.named_sets.get(first)):
        if list(data) == [run.manifest.source] and run.has_data:
            return _read_dataset(run, [], config)  # which may have been cut from the set's one file
        usual = type(config.data)()  # the set's settings fill what the run left open
        unset = {name for name, value in config.data if value == getattr(usual, name)}
        config = adjust(config, {k: v for k, v in named.settings.items() if k in unset}, ["data"])
    findings = Findings()
    sources = find_split(run.task, data, config, "test", findings)
    with staging_dir() as scratch:
        split = read_split(run.task, sources, "test", config, findings, scratch)
        run.task.builder.check(split, run.spec.vocabulary, findings)
        findings.announce()
        name = " + ".join(source.name for source in sources)
        return Dataset(name, list(split), findings.notes + findings.warnings)


def _require_only_a_report(folder: Path, run: Run) -> None:
    """Files of the report's names are replaced only if an earlier evaluation wrote them."""
    remedy = "Choose another --out, or move it away."
    owner = folder.resolve().parent
    if folder.name == "report" and (owner / "run.json").is_file() and owner != run.path.resolve():
        raise UserError("This is the report of another run.", "Choose another --out.", folder)
    for name, marks in _REPORT_FILES.items():
        if (file := folder / name).exists() and not all(m in file.read_bytes() for m in marks):
            raise UserError("The report would replace this, which is no report's.", remedy, file)


def _default_folder(
    run: Run, data: Sequence[Given], others: Sequence[Run], settings: Settings
) -> Path:
    if not (data or others or settings):
        return run.report
    parts = [Path(str(each)).name for each in data or ["test"]]
    parts += [f"{key} {value}" for key, value in settings.items()]
    parts += [f"against {other.path.name}" for other in others]
    # A report quotes its data, and an ONNX folder is there to be passed on.
    base = run.path / "evaluations" if run.has_data else Path(f"{run.path.resolve()}-evaluations")
    return base / "-".join(re.findall(r"\w+", " ".join(parts)))[:100]
