"""The CRF against a sum over every path."""

import itertools

import keras
import numpy as np
import pytest
from scipy.special import logsumexp

from seqwright.shared.layers import CRF, CRFLoss
from seqwright.tasks.ner.tags import TagSet

LEGAL = np.array(TagSet(("X",), plain=False).legal_transitions())
LENGTHS = np.array([4, 2, 1])
RANDOM = np.random.default_rng(0)
EMISSIONS = RANDOM.normal(0, 2, (3, 4, 5)).astype("float32")
TRANSITIONS = RANDOM.normal(size=(6, 6)).astype("float32")


@pytest.fixture(scope="module")
def crf():
    layer = CRF(5, LEGAL)
    layer.set_weights([TRANSITIONS])
    return layer


def probabilities(row):
    scores = {}
    for path in itertools.product(range(5), repeat=LENGTHS[row]):
        steps = list(itertools.pairwise([-1, *path, -1]))
        if all(LEGAL[step] for step in steps):
            emitted = sum(EMISSIONS[row, time, tag] for time, tag in enumerate(path))
            scores[path] = emitted + sum(TRANSITIONS[step] for step in steps)
    return {path: np.exp(score - logsumexp([*scores.values()])) for path, score in scores.items()}


def in_batch(path):
    return np.tile(np.pad(path, (0, 4 - len(path))), (3, 1))


@pytest.mark.parametrize("row", range(3))
def test_likelihood(crf, row):
    for path, probability in probabilities(row).items():
        got = crf.log_likelihood(EMISSIONS, in_batch(path), LENGTHS)[row]
        assert float(got) == pytest.approx(np.log(probability), abs=1e-4)


@pytest.mark.parametrize("row", range(3))
def test_viterbi(crf, row):
    paths = probabilities(row)
    assert tuple(crf(EMISSIONS, LENGTHS)[row, : LENGTHS[row]]) == max(paths, key=paths.get)


@pytest.mark.parametrize("row", range(3))
def test_marginals(crf, row):
    expected = np.zeros((LENGTHS[row], 5))
    for path, probability in probabilities(row).items():
        expected[range(len(path)), path] += probability
    got = np.exp(crf.marginals(EMISSIONS, LENGTHS)[row, : LENGTHS[row]])
    np.testing.assert_allclose(got, expected, atol=1e-5)


def test_the_probability_of_a_span(crf):
    path = (0, 1, 3, 0)  # O B E O
    expected = sum(p for other, p in probabilities(0).items() if other[1:3] == path[1:3])
    first = crf.marginals(EMISSIONS, LENGTHS)[0, 1, 1]
    second = crf.conditionals(EMISSIONS, in_batch(path), LENGTHS)[0, 2]
    assert np.exp(first + second) == pytest.approx(expected, rel=1e-4)


def test_only_legal_paths_come_out_however_strong_the_emissions(crf):
    wants_inside = np.tile(np.array([0, 0, 60, 0, 0], "float32"), (1, 4, 1))
    assert crf(wants_inside, np.array([4])).numpy().tolist() == [[1, 2, 2, 3]]


def test_an_empty_row_adds_nothing(crf):
    assert crf.log_likelihood(EMISSIONS, in_batch(()).astype(int), np.array([0, 0, 0]))[0] == 0


def test_a_model_gives_the_best_path_and_its_loss_wherever_the_padding_is(crf):
    mask = np.array([[1, 1, 0, 1, 1], [0, 0, 1, 0, 1], [0, 1, 0, 0, 0]], bool)
    paths = [probabilities(row) for row in range(3)]
    best = [max(each, key=each.get) for each in paths]
    emissions, tags = np.zeros((3, 5, 5), "float32"), np.full((3, 5), -1)
    emissions[mask] = EMISSIONS[np.arange(4) < LENGTHS[:, None]]
    tags[mask] = np.concatenate(best)
    model = keras.Sequential([keras.Input((None, 5)), keras.layers.Masking(), crf])
    model.compile(loss=CRFLoss(), metrics=[keras.metrics.Accuracy()], jit_compile=True)
    weights = np.array([1.0, 2.0, 0.5])
    loss, accuracy = model.evaluate(emissions, tags, sample_weight=weights, verbose=0)
    assert loss == pytest.approx(np.mean(-weights * np.log([max(p.values()) for p in paths])), 1e-4)
    assert accuracy == 1


def test_a_crf_that_only_the_loss_knows_is_refused(crf):
    model = keras.Sequential([keras.Input((4, 5)), keras.layers.Dense(5)])
    model.compile(loss=lambda tags, emissions: -crf.log_likelihood(emissions, tags, LENGTHS))
    with pytest.raises(ValueError, match="transitions would never be trained"):
        model.fit(EMISSIONS, in_batch((0,)), verbose=0)


def test_the_loss_refuses_a_model_without_a_crf():
    model = keras.Sequential([keras.Input((4, 5)), keras.layers.Dense(5)])
    model.compile(loss=CRFLoss())
    with pytest.raises(ValueError, match="not the output of a CRF"):
        model.fit(EMISSIONS, in_batch((0,)), verbose=0)


def test_the_partial_likelihood_sums_the_allowed_paths():
    random, crf, lengths = np.random.default_rng(0), CRF(3), np.array([3])
    crf.transitions.assign(random.normal(size=(4, 4)))
    emissions = random.normal(size=(1, 3, 3)).astype("float32")
    options = [(0, 2), (1,), (0, 1, 2)]
    allowed = np.array([[np.isin(range(3), each) for each in options]])
    paths = [
        crf.log_likelihood(emissions, np.array([p]), lengths) for p in itertools.product(*options)
    ]
    ours = crf.partial_log_likelihood(emissions, np.where(allowed, 0, -1e4).astype("f"), lengths)
    np.testing.assert_allclose(np.exp(ours), np.exp(paths).sum(), rtol=1e-5)


def test_a_tag_out_of_range_gives_nan_unless_it_is_padding(crf):
    tags = np.array([[0, 0, 0, 5], [0, 0, 5, -1], [-1, 0, 0, 0]])
    assert np.isnan(crf.log_likelihood(EMISSIONS, tags, LENGTHS)).tolist() == [True, False, True]
