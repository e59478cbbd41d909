"""What happened in training, for the report and for a resumed run."""

from pydantic import BaseModel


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
    metric: str = ""
    higher_is_better: bool = True
    curve: list[Point] = []
    checks: list[Check] = []

    @property
    def best(self) -> Check:
        """Of equally good checks, the latest."""
        sign = 1 if self.higher_is_better else -1
        return max(self.checks, key=lambda check: (sign * check.score, check.step))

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
