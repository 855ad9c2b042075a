"""How often each design finds a real gain, and shows equal models to be equivalent. `pytest -s` prints the tables."""

import numpy as np

from harness.scoring.comparisons import compare
from harness_plugins.splits.k_fold import KFold
from harness_plugins.splits.split_half import SplitHalf
from tests.harness.scoring.test_split_half_rates import TESTS, Population, results
from tests.inputs.predictions import METRICS

SPLITS = {
    "holdout of a quarter": KFold(folds=4),
    "10 folds": KFold(),
    "5 folds x 10 repeats": KFold(folds=5, repeats=10),
    "10 halvings": SplitHalf(halves=10),
    "30 halvings": SplitHalf(),
}
MARGINS = 0.1, 0.15, 0.2, 0.3


def contests(design, gain, runs):
    """The results by r of two ridge regressions on 400 subjects. The first one's signal is stronger by `gain`."""
    population, random = Population((1,) * 400, (0.5 + gain, 0.5), features=20), np.random.default_rng(0)
    found = results(random, population, SPLITS[design], runs, {"r": METRICS["r"]}, holdout="holdout" in design)
    return [(model["r"], baseline["r"]) for model, baseline in found]


def power(design, gain, runs):
    """The share of runs that find the better model."""
    compared = [compare("r", *pair, TESTS) for pair in contests(design, gain, runs)]
    share = np.mean([each.evidence.p < 0.05 and each.difference.value > 0 for each in compared])
    print(f"\n| {design} | a gain of {np.mean([each.difference.value for each in compared]):.2f} | {share:.1%} |")
    return share


def test_sharp_finds_more_real_gains_than_ten_folds_and_repeats_add_none(thorough):
    runs, gains = (1000, (0.1, 0.22, 0.3)) if thorough else (40, (0.22,))
    designs = SPLITS if thorough else ("10 folds", "5 folds x 10 repeats", "30 halvings")
    found = {(design, gain): power(design, gain, runs) for design in designs for gain in gains}
    folds = found["10 folds", 0.22]
    assert abs(folds - 0.4) < (0.05 if thorough else 0.2)
    assert found["30 halvings", 0.22] >= (1.3 if thorough else 1) * folds
    assert found["5 folds x 10 repeats", 0.22] <= folds


def test_equal_models_are_shown_to_be_equivalent_where_the_margin_is_wide_enough(thorough):
    for design in SPLITS if thorough else ("holdout of a quarter", "10 folds", "10 halvings"):
        pairs = contests(design, 0, 1000 if thorough else 20)
        found = [[compare("r", *pair, TESTS, margin=margin) for pair in pairs] for margin in MARGINS]
        shares = [np.mean([each.equivalence.p < 0.05 for each in row]) for row in found]
        differs = np.mean([each.evidence.p < 0.05 for each in found[0]])
        print(f"\n| {design} | differ {differs:.1%} |", " | ".join(f"{share:.1%}" for share in shares), "|")
        assert shares == sorted(shares)
        assert shares[0] < 0.2 < shares[-1]
