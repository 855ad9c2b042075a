"""False positives and coverage between two equally good models. `pytest -s` prints the rates.

Each simulated run is a target of its own, with its own subjects' values, and is scored as in any benchmark.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import binom

from harness.leaderboard.rows import published_interval
from harness.scoring.comparisons import compare, in_order_of_choice
from harness.scoring.predictions import read_tested
from harness.scoring.scores import score_model
from tests.inputs.predictions import COMPARATORS, METRICS, leaderboard_of, store

FEATURES = 5
AT_A_THRESHOLD = "sensitivity", "specificity", "f1"


@dataclass(frozen=True)
class Scenario:
    subjects: int
    family: int = 1
    folds: int | None = None
    repeats: int = 1
    signal: float = 0.5
    targets: int = 1
    cases: int | None = None
    """The members of the smaller class. Without it, the classes are even."""
    skew: float = 0
    """The standard deviation of the logarithm of a log-normal target."""
    curved: bool = False
    """The predictions are log-normal too."""
    seeds: tuple[int, int] = (1, 1)
    """How often each model is trained. One that is trained several times is of a quality that varies by seed."""
    constant: bool = False
    """The baseline predicts the majority, which on noise is as good as any model by auc and balanced accuracy."""


COMMON = {
    "10 folds": Scenario(200, folds=10),
    "10 folds, no signal": Scenario(200, folds=10, signal=0),
    "5 folds, no signal, families": Scenario(200, family=4, folds=5, signal=0),
    "10 folds, families": Scenario(200, family=4, folds=10),
    "5 folds x 5 repeats, families": Scenario(200, family=4, folds=5, repeats=5),
    "10 folds, families, mean of 3 targets": Scenario(200, family=4, folds=10, targets=3),
    "holdout": Scenario(200),
    "holdout of 30": Scenario(30),
    "holdout, families": Scenario(240, family=3),
    "holdout, 30 families": Scenario(120, family=4),
    "holdout, 12 sites": Scenario(240, family=20),
    "holdout, families, mean of 3 targets": Scenario(240, family=3, targets=3),
    "holdout, 3 seeds each": Scenario(400, seeds=(3, 3)),
    "holdout, 3 seeds against 1": Scenario(400, seeds=(3, 1)),
    "holdout, families, 3 seeds each, mean of 3 targets": Scenario(240, family=3, targets=3, seeds=(3, 3)),
}
RARE = {
    "holdout, 2 cases of 40, noise": Scenario(40, cases=2, signal=0, constant=True),
    "holdout, 10 cases of 200, noise": Scenario(200, cases=10, signal=0, constant=True),
    "holdout, 50 cases of 1,000, noise": Scenario(1000, cases=50, signal=0, constant=True),
    "holdout, 5 cases of 100": Scenario(100, cases=5),
    "holdout, 10 cases of 200": Scenario(200, cases=10),
    "holdout, 30 cases of 200": Scenario(200, cases=30),
    "holdout, 12 cases of 240, families, noise": Scenario(240, family=3, cases=12, signal=0, constant=True),
    "holdout, 24 cases of 240, 12 sites": Scenario(240, family=20, cases=24),
    "holdout, 10 cases of 200, 3 seeds each": Scenario(200, cases=10, seeds=(3, 3)),
    "holdout, 10 cases of 200, noise, mean of 3 targets": Scenario(200, cases=10, signal=0, targets=3, constant=True),
    "5 folds, 10 cases of 200, noise": Scenario(200, folds=5, cases=10, signal=0, constant=True),
    "10 folds, 20 cases of 200": Scenario(200, folds=10, cases=20),
}
SKEWED = {
    "holdout, mildly log-normal": Scenario(200, skew=0.5),
    "holdout, log-normal": Scenario(200, skew=1),
    "holdout, log-normal, noise": Scenario(200, skew=1, signal=0),
    "holdout, log-normal predictions too": Scenario(200, skew=1, curved=True),
    "holdout of 60, log-normal predictions too": Scenario(60, skew=1, curved=True),
    "holdout of 1,200, log-normal predictions too": Scenario(1200, skew=1, curved=True),
    "holdout, families, log-normal": Scenario(240, family=3, skew=1),
    "holdout, log-normal, mean of 3 targets": Scenario(200, skew=1, curved=True, targets=3),
    "10 folds, log-normal": Scenario(200, folds=10, skew=1),
    "10 folds, log-normal, noise": Scenario(200, folds=10, skew=1, signal=0),
}
CASES = {
    f"{name}, {kind}": (design, kind)
    for designs, kinds in ((COMMON, ("continuous", "class")), (RARE, ("class",)), (SKEWED, ("continuous",)))
    for name, design in designs.items()
    for kind in kinds
}


def draw(random, design, runs):
    """Two sets of features that say as much about the target. Relatives, and a run's targets, resemble each other."""

    def related(*shape):
        families = random.normal(size=(runs, design.targets, design.subjects // design.family, *shape))
        own = random.normal(size=(runs, design.targets, design.subjects, *shape))
        common = random.normal(size=(runs, 1, design.subjects, *shape))
        values = (0.6 * families.repeat(design.family, 2) + 0.7 * own + 0.4 * common) / np.sqrt(1.01)
        return values.reshape(-1, design.subjects, *shape)

    features = [related(FEATURES), related(FEATURES)]
    return features, design.signal * sum(each.sum(-1) for each in features) / np.sqrt(FEATURES) + related()


def ridge_predictions(features, target, folds):
    """Runs x repeats x subjects, each fold predicted from the others."""
    design = np.concatenate([features, np.ones((*target.shape, 1))], -1)
    predicted = np.empty((len(target), *folds.shape))
    for repeat, fold in ((repeat, fold) for repeat in range(len(folds)) for fold in np.unique(folds)):
        test = folds[repeat] == fold
        train = design[:, ~test]
        weights = np.linalg.solve(train.mT @ train + np.eye(FEATURES + 1), train.mT @ target[:, ~test, None])
        predicted[:, repeat, test] = (design[:, test] @ weights)[..., 0]
    return predicted


def trained(random, design, guess, seeds):
    """Runs x trainings x subjects. A seed decides how noisy the predictions of all a run's targets are."""
    if design.seeds == (1, 1):
        return guess[:, None]
    noise = np.abs(random.normal(0.4, 0.12, (len(guess) // design.targets, seeds, 1))).repeat(design.targets, 0)
    # One that is trained once is of the usual quality, and has the same expected score to within 0.002.
    noise = noise if seeds > 1 else np.full_like(noise, 0.41)
    return guess[:, None] + noise * random.normal(size=(len(guess), seeds, design.subjects))


def simulate(random, design, kind, runs):
    """The two models' tested targets, and the split."""
    features, target = draw(random, design, runs)
    groups, folds = np.arange(design.subjects) // design.family, None
    if kind == "class":
        target = 1.0 * (target > (np.sort(target)[:, -design.cases - 1, None] if design.cases else 0))
    if design.skew:
        target = np.exp(design.skew * target / np.sqrt(1 + 2 * design.signal**2)) - np.exp(design.skew**2 / 2)
    if design.folds:
        folds = np.stack([random.permutation(groups[-1] + 1)[groups] % design.folds for _ in range(design.repeats)])
        if design.cases:  # Stratified, as a benchmark's folds are.
            order = np.argsort(target, kind="stable")
            target, features = np.sort(target), [np.take_along_axis(each, order[..., None], 1) for each in features]
            folds = np.arange(design.subjects)[None] % design.folds
        guesses = [ridge_predictions(each, target - target.mean(), folds) for each in features]
    else:
        guesses = [(design.signal or 0.1) * each.sum(-1) / np.sqrt(FEATURES) for each in features]
        guesses = [trained(random, design, *pair) for pair in zip(guesses, design.seeds, strict=True)]
    if design.curved:
        guesses = [np.exp(2 * each) - np.exp(0.5) for each in guesses]
    if design.cases:  # As many are called cases as there are.
        guesses = [each - np.quantile(each, 1 - design.cases / design.subjects) for each in guesses]
    if design.constant:
        guesses[1] = np.full_like(guesses[1], -1)
    if kind == "class":
        guesses = [np.stack([-each, each], -1) for each in guesses]
    names = [str(number) for number in range(len(target))]
    stored = store(
        dict(zip(names, target, strict=True)),
        {model: dict(zip(names, each, strict=True)) for model, each in zip("ab", guesses, strict=True)},
        folds,
        groups=groups,
        classes=dict.fromkeys(names, ("no", "yes")) if kind == "class" else None,
    )
    return list(read_tested(stored.predictions, stored.run.benchmarks).values()), stored.run.benchmarks[0].split


def results_by_run(tested, metrics, split, design):
    for run, start in enumerate(range(0, len(tested), design.targets)):
        found = score_model(tested[start : start + design.targets], metrics, split, seed=run % 50)
        yield {name: each.mean or each.targets[str(start)] for name, each in found.items()}


@pytest.mark.parametrize("name", CASES)
def test_equal_models_are_seldom_told_apart_and_intervals_cover_the_truth(name, thorough):
    (design, kind), random = CASES[name], np.random.default_rng(0)
    runs = 1000 if thorough else 60 // design.targets // max(design.seeds) // (1 + design.subjects // 1000)
    metrics = {
        key: each
        for key, each in METRICS.items()
        if each.kind == kind and (each.unitless or design.targets == 1)
        if not (design.constant and key in ("accuracy", *AT_A_THRESHOLD))
    }
    tested, split = simulate(random, design, kind, runs)
    comparators = in_order_of_choice(COMPARATORS, None)
    tests, rejected, differences, intervals, values = (defaultdict(list) for _ in range(5))
    for model, baseline in zip(*(results_by_run(each, metrics, split, design) for each in tested), strict=True):
        for metric in metrics:
            compared = compare(metric, model[metric], baseline[metric], comparators, mean=design.targets > 1)
            tests[metric].append(str(compared.test))
            rejected[metric].append(bool(compared.evidence and compared.evidence.p < 0.05))
            differences[metric].append(compared.difference.interval())
            intervals[metric].append(published_interval(model[metric], metrics[metric]))
            values[metric] += [model[metric].own.value, baseline[metric].own.value]
    # A reduced run allows for chance: it fails where the full one surely would.
    most_rejected, most_missed = (rate if thorough else binom.ppf(0.99, runs, rate) / runs for rate in (0.07, 0.08))
    rates = {
        metric: (
            np.mean(rejected[metric]),
            missed(intervals[metric], np.mean(values[metric])),
            missed(differences[metric], 0),
        )
        for metric in metrics
    }
    for metric, (rate, score, difference) in rates.items():
        given = np.mean([low is not None for low, _ in intervals[metric]])
        test = " or ".join(sorted(set(tests[metric])))
        print(f"\n| {name} | {metric} | {test} | {rate:.1%} | {1 - score:.1%} | {1 - difference:.1%} | {given:.0%} |")
        assert given > 0.9 or (metric == "mse" and design.skew) or (metric in AT_A_THRESHOLD and design.folds)
    assert max(rate for rate, *_ in rates.values()) <= most_rejected
    assert max(max(missing) for _, *missing in rates.values()) <= most_missed


@pytest.mark.parametrize("design", ["folds", "split-half"])
def test_a_threshold_that_all_folds_share_gives_no_interval_or_test(design):
    """Each model predicts one class for all, as its cohort's chance majority might make it. No fold shows an error."""
    observed, folds = np.arange(200) // 100, np.tile(np.arange(200) % 10, (3, 1))
    names, called = ("y", "z"), {"yes": np.eye(2)[np.ones(200, int)], "no": np.eye(2)[np.zeros(200, int)]}
    stored = store(
        dict.fromkeys(names, 1.0 * observed),
        {model: dict.fromkeys(names, each) for model, each in called.items()},
        folds,
        classes=dict.fromkeys(names, ("no", "yes")),
        metrics=(*AT_A_THRESHOLD, "accuracy"),
    )
    [standings] = leaderboard_of(in_design(stored, design)).benchmarks
    for row in (*standings.scores, *standings.comparisons):
        assert (row.low is None) == (row.metric in AT_A_THRESHOLD)
    assert {row.metric for row in standings.comparisons if row.p is not None} == {"accuracy"}
    assert standings.rankings[0].lead.status == "untested"
    [note] = [note for note in standings.notes if "no interval" in note or "no test" in note]
    assert "only a holdout" in note


def in_design(stored, design):
    [benchmark] = stored.run.benchmarks
    benchmark = benchmark.model_copy(update={"split": benchmark.split.model_copy(update={"design": design})})
    return replace(stored, run=stored.run.model_copy(update={"benchmarks": (benchmark,)}))


def missed(intervals, truth):
    """An interval that is not given misleads nobody."""
    low, high = np.array(intervals, float).T
    return np.mean((truth < low) | (high < truth))
