"""Bias, coverage and false findings of scores within levels. `pytest -s` prints the rates.

Each simulated run is a target of its own, and is scored as in any benchmark.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import ndtri
from scipy.stats import binom, rankdata

from harness import Metric
from harness.leaderboard.subgroups import subgroup_rows
from harness.results.stored import SCHEMAS
from harness.scoring.predictions import read_tested
from tests.inputs.predictions import METRICS, store

FEATURES = 5
CHANCE = {"r": 0, "bias": 0, "spearman": 0, "balanced-accuracy": 0.5, "auc": 0.5, "youden": 0}


@dataclass(frozen=True)
class Cohort:
    levels: tuple[int, ...]
    folds: int | None = 10
    repeats: int = 1
    family: int = 1
    signal: float = 0.7
    nested: bool = False
    """Whether a family lies within a level. Otherwise the levels are dealt to subjects, as sex is."""
    left_out: bool = False
    """Whether the levels are the folds."""
    halves: bool = False
    knows_levels: bool = False
    """Whether the model fits each level's mean, as one does that can tell sites apart."""
    own_slopes: bool = False
    """Whether each level has features of its own, so that the model learns nothing about it from the others."""
    cases: float = 0.5
    skew: float = 0
    planted: bool = False
    """Whether the first level's target has nothing to do with its features, and is higher."""


COHORTS = {
    "10 folds, 2 levels": Cohort((100, 100)),
    "10 folds, unequal levels": Cohort((25, 45, 70, 160)),
    "10 folds, no signal": Cohort((25, 45, 70, 160), signal=0),
    "10 folds, no signal, the model fits each level's mean": Cohort((30, 50, 120), signal=0, knows_levels=True),
    "10 folds, no signal, each level has its own features": Cohort((100, 100), signal=0, own_slopes=True),
    "2 sites left out": Cohort((80, 120), left_out=True),
    "5 folds, families within levels": Cohort((60, 180), folds=5, family=4, nested=True),
    "5 folds, families across levels, no signal": Cohort((60, 180), folds=5, family=4, signal=0),
    "5 folds x 3 repeats, families": Cohort((60, 140), folds=5, repeats=3, family=4),
    "split halves, no signal": Cohort((80, 160), repeats=4, halves=True, signal=0),
    "6 sites left out": Cohort((20, 30, 40, 40, 60, 110), left_out=True),
    "3 sites left out, families, no signal": Cohort((48, 72, 120), family=3, nested=True, left_out=True, signal=0),
    "holdout, 2 levels": Cohort((100, 100), folds=None),
    "holdout, unequal levels": Cohort((12, 25, 60, 200), folds=None),
    "holdout, 12 small levels": Cohort((15,) * 12, folds=None),
    "holdout, families within levels": Cohort((45, 195), folds=None, family=3, nested=True),
    "holdout, families across levels": Cohort((60, 180), folds=None, family=3),
    "holdout, 3 seeds": Cohort((80, 160), folds=None, repeats=3),
    "holdout, rare class or long tail": Cohort((80, 220), folds=None, cases=0.1, skew=0.5),
    "5 folds, rare class or long tail": Cohort((80, 220), folds=5, cases=0.1, skew=0.5),
}


def deal(random, cohort, level, groups):
    """Repeats x subjects."""
    if cohort.left_out:
        return level[None]
    return np.stack([random.permutation(groups[-1] + 1)[groups] % cohort.folds for _ in range(cohort.repeats)])


def ridge_predictions(design, target, folds, halves):
    predicted = np.empty((len(target), *folds.shape))
    for repeat, fold in ((repeat, fold) for repeat in range(len(folds)) for fold in np.unique(folds)):
        test = folds[repeat] == fold
        train = ~test & ((folds[repeat] // 5 == fold // 5) | (not halves))
        gram = design[:, train].mT @ design[:, train] + np.eye(design.shape[-1])
        weights = np.linalg.solve(gram, design[:, train].mT @ target[:, train, None])
        predicted[:, repeat, test] = (design[:, test] @ weights)[..., 0]
    return predicted


def simulate(cohort, kind, runs, metrics):
    """The rows of `subgroups.csv`."""
    random, count = np.random.default_rng(0), sum(cohort.levels)
    groups, level = np.arange(count) // cohort.family, np.repeat(np.arange(len(cohort.levels)), cohort.levels)
    level = level if cohort.nested else random.permutation(level)

    def related(*shape):
        families = random.normal(size=(runs, groups[-1] + 1, *shape))
        return 0.7 * families[:, groups] + 0.714 * random.normal(size=(runs, count, *shape))

    features, odd = related(FEATURES), cohort.planted & (level == 0)
    guess = features.sum(-1) / np.sqrt(FEATURES)
    target = (cohort.signal * np.where(odd, related(), guess) + related()) / np.hypot(1, cohort.signal)
    if kind == "class":
        target = 1.0 * (target > np.quantile(target, 1 - cohort.cases))
    else:
        target = (np.exp(cohort.skew * target) if cohort.skew else target) + 0.7 * odd
    folds = deal(random, cohort, level, groups) if cohort.folds else None
    if folds is None:
        noise = np.abs(random.normal(0.4, 0.12, (runs, cohort.repeats, 1))) * (cohort.repeats > 1)
        predicted = 0.5 * guess[:, None] + noise * random.normal(size=(runs, cohort.repeats, count))
    else:
        means = np.eye(len(cohort.levels))[level] if cohort.knows_levels else np.ones((count, 1))
        if cohort.own_slopes:
            features = np.concatenate([features * (level == each)[:, None] for each in np.unique(level)], -1)
        design = np.concatenate([features, np.broadcast_to(means, (runs, *means.shape))], -1)
        predicted = ridge_predictions(design, target - target.mean(), folds, cohort.halves)
    if kind == "class":
        cuts = (
            np.quantile(predicted, 1 - cohort.cases, axis=(1, 2), keepdims=True)
            if cohort.folds
            else 0.5 * ndtri(1 - cohort.cases)
        )
        predicted = np.multiply.outer(predicted - cuts, [-1, 1])
    else:
        predicted = predicted + target.mean()
    names = [str(run) for run in range(runs)]
    classes = dict.fromkeys(names, ("no", "yes")) if kind == "class" else None
    observed, predicted = (dict(zip(names, each, strict=True)) for each in (target, predicted))
    stored = store(observed, {"model": predicted}, folds, groups=groups, classes=classes)
    [benchmark], subjects = stored.run.benchmarks, [f"sub-{number:06}" for number in range(count)]
    columns = [["simulated"] * count, ["by"] * count, subjects, groups.astype(str), level.astype(str)]
    [tested] = read_tested(stored.predictions, [benchmark]).values()
    rows, _ = subgroup_rows(pa.table(columns, SCHEMAS["levels"]), {"model": tested}, metrics, benchmark, 0)
    frame = pd.DataFrame(map(vars, rows)).astype(dict.fromkeys(("low", "high", "p"), float))
    return frame[frame.target != "(mean)"]


def assert_at_chance(rows, allowed=0):
    for (metric, level), values in rows[rows.metric.isin(CHANCE)].groupby(["metric", "level"]).value:
        print(f"\n| at chance | {metric} | {level} | {values.mean() - CHANCE[metric]:+.4f} | {values.sem():.4f} |")
        assert abs(values.mean() - CHANCE[metric]) < allowed + 3.5 * values.sem()


@pytest.mark.parametrize("kind", ["continuous", "class"])
@pytest.mark.parametrize("name", COHORTS)
def test_equal_levels_are_seldom_told_apart_and_intervals_cover_the_truth(name, kind, thorough):
    cohort, runs = COHORTS[name], 1000 if thorough else 40
    rows = simulate(cohort, kind, runs, METRICS)
    truth = rows.groupby(["metric", "level"]).value.transform("mean")
    rows = rows.assign(missed=(truth < rows.low) | (rows.high < truth))
    missed = rows[rows.low.notna()].groupby(["metric", "level"]).missed.mean().groupby("metric").max()
    p = rows.groupby(["metric", "target"]).p.min().dropna()
    rejected = (p < 0.05).groupby("metric").mean()
    for metric in rejected.index:
        print(f"\n| {name} | {metric} | {rejected[metric]:.1%} | {1 - missed.get(metric, 0):.1%} |")
    # A reduced run allows for chance: it fails where the full one surely would.
    most_rejected, most_missed = (rate if thorough else binom.ppf(0.999, runs, rate) / runs for rate in (0.07, 0.08))
    untested = () if cohort.folds is None else ("sensitivity", "specificity", "f1")
    assert set(rejected.index) == {name for name, one in METRICS.items() if one.kind == kind and name not in untested}
    assert p.groupby("metric").size().min() > 0.85 * runs
    assert rejected.max() <= most_rejected
    assert missed.max() <= most_missed
    if not cohort.signal:
        # A fold's spread is taken over all levels, so a little bias remains where each level has a spread of its own.
        assert_at_chance(rows, 0.01 if cohort.own_slopes else 0)


def spearman(scored):
    return np.corrcoef(rankdata(scored.observed), rankdata(scored.predicted))[0, 1]


def youden(scored):
    return scored.predicted[scored.observed == 1].mean() - scored.predicted[scored.observed == 0].mean()


@pytest.mark.parametrize(("kind", "score", "built_in"), [("continuous", spearman, "r"), ("class", youden, "auc")])
def test_a_strangers_metric_is_at_chance_on_noise_where_plain_pooling_is_below_it(kind, score, built_in, thorough):
    cohort = Cohort((30, 30), signal=0, knows_levels=True, family=5, nested=True, folds=4)
    metrics = {score.__name__: Metric(score, kind, needs_spread=True)}
    rows = simulate(cohort, kind, 1000 if thorough else 150, metrics)
    assert score.__name__ in set(rows.metric)
    assert_at_chance(rows)
    plain = simulate(cohort, kind, 150, {built_in: replace(METRICS[built_in], needs_spread=False)})
    values = plain.value[plain.metric == built_in]
    assert values.mean() < CHANCE[built_in] - 3.5 * values.sem()


@pytest.mark.parametrize(("kind", "metrics"), [("continuous", ("r", "mae", "bias")), ("class", ("auc", "accuracy"))])
@pytest.mark.parametrize("design", [{}, {"folds": None}, {"left_out": True}], ids=["folds", "holdout", "sites"])
def test_a_level_that_the_model_fails_is_found(design, kind, metrics, thorough):
    cohort = Cohort((200, 300, 300), signal=1.5, planted=True, **design)
    rows = simulate(cohort, kind, 200 if thorough else 10, {name: METRICS[name] for name in metrics})
    found = (rows.groupby(["metric", "target"]).p.min() < 0.05).groupby("metric").mean()
    print(f"\n| planted | {design} | {found.to_dict()} |")
    assert found[list(metrics)].min() >= 0.8
