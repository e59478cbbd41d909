"""`seqwright.audit`: finding the labels that are probably wrong."""

import dataclasses
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqwright.api.auto import choose_start
from seqwright.api.job import Job
from seqwright.api.predict import require_writable
from seqwright.api.run import Run
from seqwright.api.warm_start import FromRun
from seqwright.shared.atomic import atomic_write, staging_dir
from seqwright.shared.backend import preserve_random_state
from seqwright.shared.config.recipes import Settings
from seqwright.shared.contract import Learner, Suspect
from seqwright.shared.data.locating import DataArgument
from seqwright.shared.data.table_writing import WRITABLE_SUFFIXES, write_rows
from seqwright.shared.errors import UserError
from seqwright.tasks import find_task, working_tasks

FIELDS = [field.name for field in dataclasses.fields(Suspect)]


@preserve_random_state()
def audit(
    task: str,
    data: DataArgument,
    *,
    recipe: str | Path | None = None,
    settings: Settings | None = None,
    start_from: str | Path | Run | None = None,
) -> list[dict[str, Any]]:
    """Rank the labels that are probably wrong, by out-of-fold predictions for all of the data.

    Args:
        task: "sentiment" or "ner".
        data: As for `train`, like the other arguments.
        start_from: "auto" or a pretrained model, which finds more than the offline default.

    Returns:
        A dict for each suspect, the likeliest first, with its `text`, its `label`, the `suggested`
        one, a `score` from 0 to 1, and its `origin` in the data.

    Raises:
        UserError: If the task has no audit, or the data is unfit.
    """
    if not (find_suspects := find_task(task).audit):
        names = " and ".join(each.name for each in working_tasks() if each.audit)
        raise UserError(f"The task {task} has no audit.", f"{names} have one.")
    job = Job.of(task, data, None, None, recipe, settings, start_from, is_whole=True)
    if isinstance(job.start, FromRun):
        cause = "A run may have learnt these very labels, and would then vouch for them."
        raise UserError(cause, "Give --from auto, a pretrained model, or no --from.")
    job = choose_start(job)

    def initialize(learner: Learner[Any]) -> None:
        if job.start:
            job.start.initialize(learner)

    with staging_dir() as scratch:
        _, spec, splits = job.prepare(scratch)
        suspects = list(find_suspects(spec, splits["train"], initialize))
    return [dataclasses.asdict(s) for s in sorted(suspects, key=lambda suspect: -suspect.score)]


def check_output(output: Path, data: Sequence[str], overwrite: bool) -> None:
    suffixes = [".csv", ".tsv", ".xlsx", ".jsonl"]
    if output.suffix.lower() not in suffixes:
        cause = f"The format {output.suffix!r} cannot be written."
        raise UserError(cause, f"Choose {', '.join(suffixes)}.", output)
    require_writable(output, list(map(Path, data)), overwrite)


def write_suspects(suspects: Sequence[dict[str, Any]], output: Path) -> None:
    with atomic_write(output, through_hard_links=True) as draft:
        if output.suffix.lower() in WRITABLE_SUFFIXES:
            write_rows(draft, itertools.chain([FIELDS], ([*each.values()] for each in suspects)))
        else:
            lines = (json.dumps(each, ensure_ascii=False) + "\n" for each in suspects)
            draft.write_text("".join(lines), encoding="utf-8")
