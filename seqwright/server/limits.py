"""What one request may ask for."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pydantic import PositiveInt
from starlette.exceptions import HTTPException

from seqwright.shared.config.sections import ConfigSection, Positive
from seqwright.shared.contract import Predictor

AnyPredictor = Predictor[Any, Any, Any, Any]


class Limits(ConfigSection):
    """Each field is also an option of `serve`."""

    max_megabytes: Positive = 32
    """Size of a request's body."""
    max_inputs: PositiveInt = 1000
    """Inputs in a request."""
    max_characters: PositiveInt = 200_000
    """Characters in all the texts of a request."""
    max_seconds: Positive = 600
    """Seconds in all the recordings of a request."""
    max_megapixels: Positive = 50
    """Megapixels in all the images of a request."""
    max_rows: PositiveInt = 50_000
    """Rows of a spreadsheet in the playground."""
    max_queue: PositiveInt = 256
    """Requests that are being received, waiting or being answered."""

    def check_count(self, count: int) -> None:
        if count > self.max_inputs:
            raise too_large(f"{count:,} inputs", self.max_inputs, "inputs")

    def check_size(
        self, predictor: AnyPredictor, inputs: Iterable[str | bytes | np.ndarray]
    ) -> None:
        unit, total = predictor.size_unit, 0.0
        limit = getattr(self, f"max_{unit}")
        for number, given in enumerate(inputs, start=1):
            if (total := total + predictor.input_size(given, limit - total)) > limit:
                raise too_large(f"too many {unit} at input {number}", limit, unit)


def too_large(found: str, limit: float, unit: str) -> HTTPException:
    remedy = f"Send less at a time, or start the server with a higher --max-{unit}."
    return HTTPException(413, f"The request has {found}: the limit is {limit:,.12g}. {remedy}")


def check_bounds(predictor: AnyPredictor, values: Mapping[str, Any]) -> None:
    """The export's own default is always allowed."""
    for name in values.keys() & predictor.request_bounds.keys():
        low, high = predictor.request_bounds[name]
        high = max(high, getattr(predictor.config.decoding, name, high))
        if not np.all((low <= values[name]) & (values[name] <= high)):
            raise HTTPException(422, f"On this server, {name} can be from {low:g} to {high:g}.")
