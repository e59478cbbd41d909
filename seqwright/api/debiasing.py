"""A new run of word vectors, without one direction such as he-she."""

import dataclasses
from pathlib import Path

import numpy as np

from seqwright.api.converting import adopt, load
from seqwright.api.evaluation import evaluate
from seqwright.api.run import Run
from seqwright.shared.atomic import draft_folder
from seqwright.shared.data.findings import Findings
from seqwright.shared.data.loading import Data
from seqwright.shared.data.split_names import SPLITS
from seqwright.shared.errors import UserError
from seqwright.shared.run_folder import is_vacant, lay_out
from seqwright.tasks.embeddings import debiasing


def debias(
    run: str | Path | Run,
    pairs: str | Path,
    out: str | Path,
    *,
    equalize: str | Path | None = None,
    keep: str | Path | None = None,
    probe: str | Path | None = None,
) -> Run:
    """Write the run `out`, whose report compares it with `run`.

    Args:
        pairs: a file of the pairs of words that define the direction.
        equalize: further pairs that are to differ only along it.
        keep: words that rightly have it, and stay as they are.
        probe: the words on which bias is measured.
    """
    run, path = load(run), Path(out).expanduser()
    if not run.task.is_word_table:
        raise UserError(f"This is a {run.task.name} run.", "Give an embeddings run.", run.path)
    if not is_vacant(path):
        raise UserError("This already exists.", "Choose another --out, or delete it.", path)
    vocabulary = run.folder.vocabulary

    def ids(file: str | Path | None, width: int) -> np.ndarray:
        if not file:
            return np.zeros((0, width), int)
        return debiasing.read_ids(Path(file).expanduser(), vocabulary, width)

    lists = ids(pairs, 2), ids(equalize, 2), ids(keep, 1), ids(probe, 1) if probe else None
    learner = run.learner(run.folder.config)
    vectors, bias = debiasing.debias(learner.model.words.numpy(), vocabulary.words.entries, *lists)
    learner.model.words.assign(vectors)

    splits = {name: run.folder.split(name) for name in SPLITS}
    data = Data(splits, dataclasses.replace(vocabulary, bias=bias), Findings())
    manifest = run.folder.manifest.model_copy(update={"start": run.path.resolve().name})
    with draft_folder(path.absolute().parent) as scratch:
        lay_out(draft := scratch / "run", run.task, manifest, data)
        adopt(Run(draft), learner)
        draft.rename(path)
    debiased = Run(path)
    if len(splits["test"]):
        evaluate(debiased, against=[run], out=debiased.folder.report)
    return debiased
