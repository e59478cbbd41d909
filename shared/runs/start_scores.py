"""The test scores of the model that a run began from, kept so that each report can compare."""

import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from seqwright.shared.atomic import atomic_write
from seqwright.shared.metrics.bootstrap import Metric
from seqwright.shared.runs.parts import broken_part

FILE = Path("data", "start.npz")


def save_start_metrics(run: Path, metrics: Mapping[str, Metric]) -> None:
    with atomic_write(run / FILE) as draft:
        np.savez_compressed(draft, allow_pickle=False, **{k: m.counts for k, m in metrics.items()})


def load_start_metrics(run: Path, ours: Mapping[str, Metric]) -> dict[str, Metric]:
    """Those of `ours` that the start had too, with its counts; none if it could not answer."""
    if not (run / FILE).exists():
        return {}
    try:
        with np.load(run / FILE, allow_pickle=False) as counts:
            return {
                k: replace(metric, counts=counts[k]) for k, metric in ours.items() if k in counts
            }
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise broken_part(run / FILE, "is damaged") from error
