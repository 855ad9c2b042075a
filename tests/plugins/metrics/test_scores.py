import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn import metrics

from harness import Scored
from tests.inputs.predictions import METRICS

SEEDS = st.integers(0, 2**32)


def auc(observed, predicted, scores):
    present = np.unique(observed).astype(int)
    return np.mean([metrics.roc_auc_score(observed == code, scores[code]) for code in present])


def against_the_rest(score):
    return lambda observed, predicted, scores: score(observed == len(scores) - 1, predicted == len(scores) - 1)


ORACLES = {
    "r": lambda observed, predicted, scores: pearsonr(observed, predicted).statistic,
    "mae": lambda observed, predicted, scores: metrics.mean_absolute_error(observed, predicted),
    "mse": lambda observed, predicted, scores: metrics.mean_squared_error(observed, predicted),
    "accuracy": lambda observed, predicted, scores: metrics.accuracy_score(observed, predicted),
    "balanced-accuracy": lambda observed, predicted, scores: metrics.balanced_accuracy_score(observed, predicted),
    "auc": auc,
    "bias": lambda observed, predicted, scores: np.mean(predicted) - np.mean(observed),
    "sensitivity": against_the_rest(metrics.recall_score),
    "specificity": against_the_rest(partial(metrics.recall_score, pos_label=False)),
    "f1": against_the_rest(metrics.f1_score),
}


def draw(random, name, shape):
    """Class scores have few values, so that many tie. Of three or four classes, one may be absent."""
    if METRICS[name].kind == "continuous":
        return random.normal(size=shape), random.normal(size=shape), np.empty((*shape[:-1], 0, shape[-1]))
    classes = random.integers(2, 5)
    observed, predicted = random.integers(classes, size=(2, *shape)).astype(float)
    observed[..., :2] = 0, classes - 1
    scores = random.normal(size=(*shape[:-1], classes, shape[-1])).round(random.choice([0, 9]))
    if classes == 2:
        scores[..., 0, :] = -scores[..., 1, :]
    return observed, predicted, scores


def oracle(name, *arrays):
    with warnings.catch_warnings(action="ignore"):
        return ORACLES[name](*arrays)


def pearson(observed, predicted):
    with np.errstate(all="ignore"):
        return METRICS["r"].score(Scored(observed, predicted, np.empty((0, len(observed))), np.ones(len(observed))))


@pytest.mark.parametrize("name", ORACLES)
@given(SEEDS, st.integers(4, 30))
def test_each_of_a_stack_of_folds_scores_as_in_scikit_learn_and_scipy(name, seed, subjects):
    arrays = draw(np.random.default_rng(seed), name, (2, subjects))
    expected = [oracle(name, *fold) for fold in zip(*arrays, strict=True)]
    assert METRICS[name].score(Scored(*arrays, np.ones(subjects))) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", ORACLES)
@given(SEEDS, st.integers(4, 30))
def test_a_weight_counts_as_that_many_copies_of_the_subject(name, seed, subjects):
    random = np.random.default_rng(seed)
    arrays, weights = draw(random, name, (subjects,)), random.integers(3, size=(2, subjects))
    weights[:, :2] += 1
    expected = [oracle(name, *(array.repeat(counts, -1) for array in arrays)) for counts in weights]
    assert METRICS[name].score(Scored(*arrays, weights.astype(float))) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("constant", [0.0, 0.1, -7.3e12])
def test_a_prediction_that_is_constant_but_for_rounding_has_an_r_of_zero(constant):
    observed = np.arange(7.0)
    assert pearson(observed, np.full(7, constant)) == 0
    assert pearson(observed, np.where(observed > 3, constant * (1 + 2e-16), constant)) == 0


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1e-7, 100)])
def test_r_does_not_depend_on_the_scale_or_offset_of_the_prediction(scale, offset):
    observed, noise = np.random.default_rng(0).normal(size=(2, 50))
    expected = pearsonr(observed, observed + noise).statistic
    assert pearson(observed, scale * (observed + noise) + offset) == pytest.approx(expected, abs=1e-6)


def test_the_defaults_and_directions_are_those_documented():
    defaults = sorted((metric.default, name) for name, metric in METRICS.items() if metric.default is not None)
    assert [name for _, name in defaults] == ["r", "mae", "cod", "balanced-accuracy", "accuracy", "auc"]
    assert {name for name, metric in METRICS.items() if not metric.higher_is_better} == {"mae", "mse", "bias"}
    assert {name for name, metric in METRICS.items() if not metric.unitless} == {"mae", "mse", "bias"}
