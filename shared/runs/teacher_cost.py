"""The size and the speed of a student's teacher, kept so that each report can compare."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from seqwright.shared.contract import Predictor
from seqwright.shared.runs.parts import read_part

FILE = Path("data", "teacher.json")
TEACHERS_ANSWERS = "its teacher's answers"
"""The `source` of a student whose teacher has no labelled data."""


class Cost(BaseModel):
    megabytes: float
    """Of the SavedModel."""
    per_second: float
    """Test examples."""


def timed_predictions(
    predictor: Predictor[Any, Any, Any, Any], examples: Sequence[Any]
) -> tuple[Sequence[Any], float]:
    """The predictions, and how many were made a second, once a first call has built the graph."""
    predictor.predict_examples(examples[:1])
    started = time.perf_counter()
    predictions = predictor.predict_examples(examples)
    return predictions, len(examples) / (time.perf_counter() - started)


def read_teacher_cost(run: Path) -> Cost | None:
    return read_part(run / FILE, Cost) if (run / FILE).exists() else None
