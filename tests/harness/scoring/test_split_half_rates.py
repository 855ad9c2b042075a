"""False positives and coverage of the split-half design. `pytest -s` prints the rates.

Two ridge regressions are fitted in the folds that the split plugins make, each on features of its own. Each simulated
run is a target with its own subjects' values, and is scored as in any benchmark.
"""

from collections import defaultdict
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom

from harness.folds.dealing import deal
from harness.scoring.comparisons import compare, in_order_of_choice
from harness.scoring.estimates import score_interval
from harness.scoring.predictions import read_tested
from harness.scoring.scores import score_model
from harness_plugins.splits.split_half import SplitHalf
from tests.inputs.predictions import COMPARATORS, METRICS, store

RUNS_PER_SPLIT = 20
TESTS = in_order_of_choice(COMPARATORS, None)


@dataclass(frozen=True)
class Population:
    sizes: tuple[int, ...] = (1,) * 200
    """Of its groups, whose members resemble each other in the features, the target and the slope between them."""
    signals: tuple[float, ...] = (0.5, 0.5)
    features: int = 5
    targets: int = 1
    cases: int | None = None
    """The members of one class. Without it, the target is continuous."""
    skew: float = 0
    halves: int = 30


def uneven(sites, subjects=300):
    """The largest site is about eight times the smallest."""
    shares = np.geomspace(1, 8, sites)
    return tuple(np.rint(subjects * shares / shares.sum()).astype(int).tolist())


def draw(random, population, runs):
    """A set of features for each signal, [runs x targets, subjects, features], and the targets."""
    groups = np.repeat(np.arange(len(population.sizes)), population.sizes)
    count, grouped = len(groups), len(population.sizes) < len(groups)

    def by_group(*shape):
        return random.normal(size=(runs, population.targets, len(population.sizes), *shape))[:, :, groups]

    def related(*shape):
        own, common = (random.normal(size=(runs, each, count, *shape)) for each in (population.targets, 1))
        return (0.6 * by_group(*shape) + 0.7 * own + 0.4 * common) / np.sqrt(1.01)

    features, target = [related(population.features) for _ in population.signals], related()
    for signal, each in zip(population.signals, features, strict=True):
        target += signal * (1 + 0.5 * grouped * by_group()) * each.sum(-1) / np.sqrt(population.features)
    features, target = [each.reshape(-1, count, population.features) for each in features], target.reshape(-1, count)
    if population.skew:
        target = np.exp(population.skew * target / np.sqrt(1 + np.sum(np.square(population.signals))))
    if population.cases:
        order = np.argsort(target)
        target = 1.0 * (order.argsort() >= count - population.cases)
        if not grouped:  # Every run then has the same cases, and the folds can be stratified by them.
            target, features = np.sort(target), [np.take_along_axis(each, order[..., None], 1) for each in features]
    return groups, features, target


def make_folds(random, split, groups, strata):
    """Repeats x folds x subjects, twice: who trains and who is tested."""

    def dealt(parts, *names, among=slice(None)):
        part = np.full(len(groups), -1)
        part[among] = deal(groups[among], [each[among] for each in strata], parts, random)
        return part

    folds = list(split.make_folds(SimpleNamespace(groups=groups, deal=dealt)))
    shape = folds[-1].repeat + 1, -1, len(groups)
    return np.reshape([fold.train for fold in folds], shape), np.reshape([fold.test for fold in folds], shape)


def ridge_predictions(features, target, train, test):
    """Runs x repeats x subjects."""
    design = np.concatenate([features, np.ones((*target.shape, 1))], -1)
    (runs, count, width), trained = design.shape, train.reshape(-1, train.shape[-1]).astype(float)
    gram = (trained @ (design[..., None] * design[..., None, :]).reshape(runs, count, -1)).reshape(
        runs, -1, width, width
    )
    weights = np.linalg.solve(gram + np.eye(width), (trained @ (design * target[..., None]))[..., None])[..., 0]
    return ((weights @ design.mT).reshape(runs, *test.shape) * test).sum(2)


def results(random, population, split, runs, metrics, *, holdout=False):
    """For each run: the two models' results, by metric. With `holdout`, the first fold alone is scored."""
    for start in range(0, runs, RUNS_PER_SPLIT):
        groups, features, target = draw(random, population, min(RUNS_PER_SPLIT, runs - start))
        strata = [target[0].astype(int)] if population.cases and max(population.sizes) == 1 else []
        train, test = make_folds(random, split, groups, strata)
        guesses = [ridge_predictions(each, target - target.mean(), train, test) for each in features]
        if population.cases:  # As many are called cases as there are.
            guesses = [each - np.quantile(each, 1 - population.cases / len(groups)) for each in guesses]
            guesses = [np.stack([-each, each], -1) for each in guesses]
        else:
            guesses = [each + target.mean() for each in guesses]
        names, folds = [str(number) for number in range(len(target))], test.argmax(1)
        if holdout:
            groups, target, *guesses = (each[..., test[0, 0]] for each in (groups, target, *guesses))
        stored = store(
            dict(zip(names, target, strict=True)),
            {model: dict(zip(names, each, strict=True)) for model, each in zip("ab", guesses, strict=True)},
            None if holdout else folds,
            groups=groups,
            classes=dict.fromkeys(names, ("no", "yes")) if population.cases else None,
        )
        record = stored.run.benchmarks[0].split.model_copy(update={} if holdout else {"design": split.design})
        tested = read_tested(stored.predictions, stored.run.benchmarks).values()
        for first in range(0, len(names), population.targets):
            found = (
                score_model(each[first : first + population.targets], metrics, record, 0, TESTS) for each in tested
            )
            yield [{name: each.mean or each.targets[names[first]] for name, each in one.items()} for one in found]


def error_rates(population, runs):
    """By metric: the shares of runs that reject, that miss the true score, and that have a test."""
    names = ("balanced-accuracy", "accuracy", "auc") if population.cases else ("r", "mae", "mse")
    metrics = {name: METRICS[name] for name in names if METRICS[name].unitless or population.targets == 1}
    p, intervals, values = (defaultdict(list) for _ in range(3))
    split = SplitHalf(halves=population.halves)
    for model, baseline in results(np.random.default_rng(0), population, split, runs, metrics):
        for name in model:
            evidence = compare(name, model[name], baseline[name], TESTS, mean=population.targets > 1).evidence
            p[name].append(evidence.p if evidence else np.nan)
            intervals[name].append(score_interval(model[name], metrics[name]))
            values[name] += [model[name].own.value, baseline[name].own.value]
    rates = {}
    for name in p:
        (low, high), truth = np.array(intervals[name], float).T, np.mean(values[name])
        rates[name] = (
            np.mean(np.less(p[name], 0.05)),
            np.mean((truth < low) | (high < truth)),
            np.isfinite(p[name]).mean(),
        )
    return rates


FAMILIES = (4,) * 50
NULLS = {
    "200 subjects": Population(),
    "no signal": Population(signals=(0, 0)),
    "families": Population(FAMILIES),
    "25 sites": Population((10,) * 25),
    "35 uneven sites": Population(uneven(35)),
    "two classes": Population(cases=100),
    "two classes, families": Population(FAMILIES, cases=100),
    "two classes, 25 sites": Population((10,) * 25, cases=125),
    "12 cases of 200": Population(cases=12),
    "20 cases of 200": Population(cases=20),
    "families, mean of 3 targets": Population(FAMILIES, targets=3),
    "log-normal": Population(skew=1),
    "10 halvings": Population(halves=10),
}


@pytest.mark.parametrize("name", NULLS)
def test_sharp_seldom_tells_equal_models_apart_and_its_intervals_cover_the_score(name, thorough):
    runs = 1000 if thorough else 20
    rates = error_rates(NULLS[name], runs)
    # A reduced run allows for chance: it fails where the full one surely would.
    most_rejected, most_missed = (rate if thorough else binom.ppf(0.99, runs, rate) / runs for rate in (0.07, 0.09))
    for metric, (rejected, missed, tested) in rates.items():
        print(f"\n| {name} | {metric} | {rejected:.1%} | {1 - missed:.1%} | {tested:.0%} |")
    for rejected, missed, tested in rates.values():
        assert tested == 1
        assert rejected <= most_rejected
        assert missed <= most_missed
