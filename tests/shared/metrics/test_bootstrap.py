import numpy as np
import pytest
from scipy import stats

from seqwright.shared.metrics.bootstrap import paired_test, ratio


def test_the_interval_of_a_rate_is_close_to_the_binomial_one():
    estimate = ratio(np.arange(1000) < 800, 1, "").estimate()
    exact = stats.binomtest(800, 1000).proportion_ci()
    assert estimate.value == 80
    assert [estimate.low, estimate.high] == pytest.approx(
        [100 * exact.low, 100 * exact.high], abs=0.4
    )


@pytest.mark.parametrize(("wins", "losses"), [(40, 20), (33, 27), (60, 10)])
def test_the_paired_test_is_close_to_mcnemars(wins, losses):
    ours = [1] * wins + [0] * losses + [1] * 900
    theirs = [0] * wins + [1] * losses + [1] * 900
    gap, p = paired_test(ratio(ours, 1, ""), ratio(theirs, 1, ""))
    assert gap.value == pytest.approx(100 * (wins - losses) / len(ours))
    assert p == pytest.approx(stats.chi2.sf((wins - losses) ** 2 / (wins + losses), 1), abs=0.06)


def test_a_model_does_not_differ_from_itself():
    metric = ratio([1, 0, 1, 1], 1, "")
    assert paired_test(metric, metric)[1] == 1
