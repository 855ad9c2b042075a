"""How often a lead is called clear, or a model equivalent, where that is false. `pytest -s` prints the rates.

Two ridge regressions are equally good, and each has features of its own. Two more are worse: one has weak features,
and one has a noisy copy of the first model's. Their margin is their true difference from the first model.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import binom

from harness.leaderboard.board import MEAN
from harness.leaderboard.pairs import count_pairs, judge_lead, pair_rows
from harness.scoring.comparisons import compare
from harness.scoring.direction import as_loss
from harness.scoring.estimates import MetricResults
from harness.scoring.predictions import read_tested
from harness.scoring.scores import score_model
from harness_plugins.splits.k_fold import KFold
from harness_plugins.splits.split_half import SplitHalf
from tests.harness.scoring.test_split_half_rates import (
    RUNS_PER_SPLIT,
    TESTS,
    Population,
    draw,
    make_folds,
    ridge_predictions,
    uneven,
)
from tests.inputs.predictions import METRICS, store

EQUAL, WORSE = ("a", "b"), ("weak", "copy")
SUBJECTS = Population((1,) * 240, signals=(0.7, 0.7, 0.2))


@dataclass(frozen=True)
class Holdout:
    """The models are fixed, since a holdout's tests are of the trained models."""

    seeds: int = 1
    design = "holdout"


DESIGNS = {"10 folds": KFold(), "holdout": Holdout(), "split-half": SplitHalf()}
FAMILIES = replace(SUBJECTS, sizes=(4,) * 60)
COHORTS = {
    "25 sites": replace(SUBJECTS, sizes=(10,) * 25),
    "log-normal": replace(SUBJECTS, skew=1),
    "24 cases of 240": replace(SUBJECTS, cases=24),
    "60 families": FAMILIES,
    "two classes, 60 families": replace(FAMILIES, cases=120),
    "3 targets, 60 families": replace(FAMILIES, targets=3),
}
CASES = {
    "5 folds | 5 sites": (KFold(folds=5), replace(SUBJECTS, sizes=(48,) * 5)),
    "holdout | 6 sites": (Holdout(), replace(SUBJECTS, sizes=(40,) * 6)),
    **{f"{design} | {cohort}": (DESIGNS[design], COHORTS[cohort]) for cohort in COHORTS for design in DESIGNS},
    "holdout | independent subjects": (Holdout(), SUBJECTS),
    "split-half | independent subjects": (SplitHalf(), SUBJECTS),
    "split-half | 35 uneven sites": (SplitHalf(), replace(SUBJECTS, sizes=uneven(35))),
    "holdout, 3 seeds | 25 sites": (Holdout(seeds=3), COHORTS["25 sites"]),
}


def predict(random, split, population, runs):
    """The groups, the folds, the targets, and each model's predictions: [runs x targets, repeats, subjects]."""
    groups, features, target = draw(random, population, runs)
    features.append(features[0] + random.normal(size=features[0].shape))
    if split.design == "holdout":
        slopes = np.array([*population.signals, population.signals[0] / 2]) / np.sqrt(population.features)
        guesses = [slope * each.sum(-1)[:, None] for slope, each in zip(slopes, features, strict=True)]
        if split.seeds > 1:  # A seed decides how noisy a training's predictions are.
            noises = np.abs(random.normal(0.4, 0.12, (len(guesses), len(target), split.seeds, 1)))
            guesses = list(guesses + noises * random.normal(size=(*noises.shape[:3], len(groups))))
        return groups, None, target, guesses
    strata = [target[0].astype(int)] if population.cases and max(population.sizes) == 1 else []
    train, test = make_folds(random, split, groups, strata)
    return groups, test.argmax(1), target, [ridge_predictions(x, target - target.mean(), train, test) for x in features]


def simulate(split, population, runs, metrics):
    """For each run: the results by model and metric."""
    random, size = np.random.default_rng(0), population.targets
    for start in range(0, runs, RUNS_PER_SPLIT):
        groups, folds, target, guesses = predict(random, split, population, min(RUNS_PER_SPLIT, runs - start))
        if population.cases:  # As many are called cases as there are.
            guesses = [each - np.quantile(each, 1 - population.cases / len(groups)) for each in guesses]
            guesses = [np.stack([-each, each], -1) for each in guesses]
        else:
            target = target - target.mean()
        names = [str(number) for number in range(len(target))]
        stored = store(
            dict(zip(names, target, strict=True)),
            {model: dict(zip(names, each, strict=True)) for model, each in zip(EQUAL + WORSE, guesses, strict=True)},
            folds,
            groups=groups,
            classes=dict.fromkeys(names, ("no", "yes")) if population.cases else None,
        )
        record = stored.run.benchmarks[0].split.model_copy(update={"design": split.design})
        tested = read_tested(stored.predictions, stored.run.benchmarks)
        for first in range(0, len(names), size):
            yield {key[1]: score_model(each[first : first + size], metrics, record, 0) for key, each in tested.items()}


def ranked(results: MetricResults):
    """By target, the results that a leaderboard ranks."""
    return {MEAN: results.mean} if results.mean else results.targets


def has_false_lead(results, metric):
    """Whether, in any ranking, the leader is said to beat a model that is as good."""
    losses = defaultdict(dict)
    for model, each in results.items():
        for target, result in ranked(each[metric]).items():
            losses[target, metric][model] = as_loss(METRICS[metric], result.own.value)
    orders = {key: sorted(each, key=each.get) for key, each in losses.items()}
    pairs, count = pair_rows(orders, results, METRICS, TESTS, {}), count_pairs(orders, METRICS)
    leads = (judge_lead(order, [one for one in pairs if one.target == key[0]], count) for key, order in orders.items())
    return any(set(lead.beaten) & set(EQUAL) for lead in leads)


def equivalent_share(pairs, metric, mean):
    """Where the margin is the true difference."""
    margin = abs(np.mean([model.own.value - baseline.own.value for model, baseline in pairs]))
    found = (compare(metric, *pair, TESTS, mean=mean, margin=margin).equivalence for pair in pairs)
    return np.mean([bool(each and each.p < 0.05) for each in found])


def collect(split, population, runs):
    """By metric and number of models, whether each run has a false lead. By metric and model, pairs of results."""
    names = ("balanced-accuracy", "accuracy", "auc") if population.cases else ("r", "mae", "cod", "mse")
    leads, pairs = defaultdict(list), defaultdict(list)
    for results in simulate(split, population, runs, {name: METRICS[name] for name in names}):
        leads[names[0], len(results)].append(has_false_lead(results, names[0]))
        for metric in names:
            # Two models are the hardest case, since Holm's correction then has nothing to spare.
            leads[metric, 2].append(has_false_lead({model: results[model] for model in EQUAL}, metric))
            first = {model: next(iter(ranked(each[metric]).values())) for model, each in results.items()}
            for model in WORSE:
                pairs[metric, model].append((first[model], first["a"]))
    return leads, pairs


@pytest.mark.parametrize("name", CASES)
def test_a_false_lead_and_a_false_equivalence_are_rare(name, thorough):
    (split, population), runs = CASES[name], 1000 if thorough else 10
    leads, pairs = collect(split, population, runs)
    rates = {("lead", *key): np.mean(found) for key, found in leads.items()} | {
        ("equivalent", metric, model): equivalent_share(
            each, metric, population.targets > 1 and METRICS[metric].unitless
        )
        for (metric, model), each in pairs.items()
    }
    print(f"\n| {name} |", ", ".join(f"{key}: {rate:.1%}" for key, rate in rates.items()))
    # A reduced run allows for chance: it fails where the full one surely would.
    assert max(rates.values()) <= (0.07 if thorough else binom.ppf(0.999, runs, 0.07) / runs)
