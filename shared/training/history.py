"""What happened in training, for the report and for a resumed run."""

from pydantic import BaseModel

from seqwright.shared.metrics.bootstrap import Estimate


class Point(BaseModel):
    """Means over the steps since the point before."""

    step: int
    loss: float
    gradient_norm: float


class Check(BaseModel):
    """The headline score on the development split."""

    step: int
    score: float


class History(BaseModel):
    steps: int
    """The length of the run, fixed before its first step."""
    step: int = 0
    published: bool = False
    """Whether `train` has exported the final model. An unfinished run may be exported too."""
    seconds: float = 0
    parameters: int = 0
    trained_parameters: int | None = None
    """How many of them the optimizer updates."""
    metric: str = ""
    higher_is_better: bool = True
    curve: list[Point] = []
    checks: list[Check] = []
    margin: float = 0
    """What training has to gain over a check at step 0, lest chance decide."""
    cross_validation: Estimate | None = None
    """Of `metric`, on the training and development data."""

    @property
    def best(self) -> Check:
        """Of equally good checks, the latest."""
        return max(self.checks, key=lambda c: (self._gain(c) + self.margin * (c.step == 0), c.step))

    @property
    def checks_without_gain(self) -> int:
        """How many have passed since the first that had the best score."""
        gains = list(map(self._gain, self.checks))
        return len(gains) - 1 - gains.index(max(gains))

    def _gain(self, check: Check) -> float:
        return check.score if self.higher_is_better else -check.score

    @property
    def still_improving(self) -> bool:
        """Whether the last quarter of the run gained half a point of a rate, or 3% of a loss."""
        scores = [check.score for check in self.checks]
        earlier = scores[: len(scores) * 3 // 4]
        if not earlier or self.best != self.checks[-1]:
            return False
        if self.higher_is_better:
            return max(earlier) + 0.5 < scores[-1] < 99.5
        return scores[-1] < 0.97 * min(earlier)
