import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqwright.shared.text.ngram import KneserNey

A, B, C = range(3)
SEQUENCES = st.lists(st.integers(0, 3), max_size=12)


@given(st.lists(SEQUENCES.filter(len), min_size=1, max_size=4), SEQUENCES, st.integers(1, 4))
def test_probabilities_sum_to_one_after_any_context(training, context, order):
    model = KneserNey(training, size=5, order=order)
    each = [np.exp(model.log_probs([*context, token])[-1]) for token in range(5)]
    assert sum(each) == pytest.approx(1)
    assert min(each) > 0


def test_a_case_worked_by_hand():
    # "a b a b b" has the bigrams ^a, ab twice, ba and bb. So a follows 2 different tokens, b
    # follows 2 and c none. Discounting 0.5 from each leaves 1/4 to share among the 3 tokens:
    #   P(a) = P(b) = 1.5/4 + 1/12 = 11/24, and P(c) = 2/24.
    model = KneserNey([[A, B, A, B, B]], size=3, order=2, discount=0.5)
    expected = [
        0.5 / 1 + 0.5 / 1 * 11 / 24,  # a at the start
        1.5 / 2 + 0.5 / 2 * 11 / 24,  # b after a
        0.0 / 2 + 1.0 / 2 * 2 / 24,  # c after b, which was never seen
        11 / 24,  # a after c, a context that was never seen
    ]
    np.testing.assert_allclose(np.exp(model.log_probs([A, B, C, A])), expected)


@pytest.mark.parametrize("context", [[], [2], [0, 1], [1, 1, 2, 0]])
def test_the_whole_distribution_agrees_with_scoring_each_token(context):
    model = KneserNey([[0, 1, 2, 0, 1], [2, 2, 0]], size=4, order=3)
    each = [model.log_probs([*context, token])[-1] for token in range(4)]
    np.testing.assert_allclose(model.next_log_probs(context), each)
