"""`seqwright debias RUN`: a new run of word vectors, without one direction such as he-she."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from seqwright.shared.console import print_table
from seqwright.shared.data.split_names import SPLITS
from seqwright.shared.errors import UserError
from seqwright.shared.runs.evaluation import Dataset, Scores, evaluate_run
from seqwright.shared.runs.folder import RunFolder
from seqwright.shared.runs.manifest import FORMAT
from seqwright.shared.runs.writing import create_run, is_vacant
from seqwright.tasks import find_task
from seqwright.tasks.embeddings import debiasing
from seqwright.tasks.embeddings.records import EmbeddingsVocabulary
from seqwright.tasks.embeddings.report import bias_summary


@click.command()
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
    before = RunFolder(Path(run).expanduser(), find_task)
    after = debias_run(before, **options)
    rows = list(bias_summary(after.spec.vocabulary.bias).rows)
    if has_report := all(each.report.exists() for each in (before, after)):
        old, new = (Scores.read(each.report).metrics for each in (before, after))
        rows += [[name, old[name].value, new[name].value] for name in new]
    print_table([("", "before", "after"), *((f"{n}", f"{a:.2f}", f"{b:.2f}") for n, a, b in rows)])
    click.echo("\nWhile over 50% of neighbours are from the same side, the bias can be recovered.")
    click.echo(f"Report:  {after.report / 'index.html'}" if has_report else after.path)


def debias_run(
    run: RunFolder,
    pairs: str | Path,
    out: str | Path,
    equalize: str | Path | None,
    keep: str | Path | None,
    probe: str | Path | None,
) -> RunFolder:
    vocabulary, path = run.spec.vocabulary, Path(out).expanduser()
    if not isinstance(vocabulary, EmbeddingsVocabulary):
        raise UserError(f"This is a {run.task.name} run.", "Give an embeddings run.", run.path)
    if not is_vacant(path):
        raise UserError("This already exists.", "Choose another --out, or delete it.", path)

    def ids(file: str | Path | None, width: int) -> np.ndarray:
        if not file:
            return np.zeros((0, width), int)
        return debiasing.read_ids(Path(file).expanduser(), vocabulary, width)

    lists = ids(pairs, 2), ids(equalize, 2), ids(keep, 1), ids(probe, 1) if probe else None
    learner = run.learner()
    vectors, bias = debiasing.debias(learner.model.words.numpy(), vocabulary.words.entries, *lists)
    learner.model.words.assign(vectors)

    spec = replace(run.spec, vocabulary=replace(vocabulary, bias=bias))
    manifest = run.manifest.model_copy(update={"start": run.path.resolve().name, "format": FORMAT})
    create_run(path, manifest, spec, {name: run.split(name) for name in SPLITS}, learner)
    debiased = RunFolder(path, find_task)
    if test := list(run.split("test")):
        evaluate_run(
            debiased, Dataset("test", test), debiased.configured({}), debiased.report, [run]
        )
    return debiased
