import math

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from harness.search.space import DEFAULT_METHOD, Choices, Range
from tests.inputs.search_problems import FUNCTIONS, abide_problems, best, run

METHODS = ["hord", "tpe", "random"]
MIXED = {
    "rate": Range(low=1e-4, high=1.0, log=True),
    "width": Range(low=2, high=512, log=True),
    "layers": Choices(choices=[[8], [8, 8], "none", 1, True]),
}


def mixed(rate, width, layers):
    return -((math.log10(rate) + 2) ** 2) - (math.log2(width) - 5) ** 2 / 4 - (layers != [8, 8])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_hord_beats_random_search(name, thorough):
    function, space = FUNCTIONS[name]
    seeds = range(20 if thorough else 8)
    hord, random = ([best(run(space, function, method, seed=seed)) for seed in seeds] for method in ("hord", "random"))
    assert mannwhitneyu(hord, random, alternative="greater").pvalue < 0.01


def test_hord_finds_the_right_choice_beside_log_ranges():
    assert np.median([best(run(MIXED, mixed, "hord", seed=seed)) for seed in range(5)]) > -0.02


def test_the_default_method_tunes_a_ridge_on_abide_as_well_as_a_fine_grid(data):
    score, space = abide_problems(data)["ridge"]
    tuned = best(run(space, score, DEFAULT_METHOD, trials=20))
    assert tuned > max(map(score, np.geomspace(0.1, 1e5, 40))) - 0.002


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_repeats_its_proposals_whatever_the_order_of_the_keys(method):
    first = run(MIXED, mixed, method, trials=20, seed=2**63 + 5)
    assert first == run(dict(reversed(MIXED.items())), mixed, method, trials=20, seed=2**63 + 5)
    assert first != run(MIXED, mixed, method, trials=20, seed=6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("score", [None, math.nan, -math.inf, 0.5])
def test_a_search_goes_on_silently_when_every_trial_fails_or_ties(method, score, capfd):
    verbosity = optuna.logging.get_verbosity()
    history = run(MIXED, lambda **options: score, method, trials=20)
    assert len({options["rate"] for options, _ in history}) > 10
    assert capfd.readouterr() == ("", "")
    assert optuna.logging.get_verbosity() == verbosity


@pytest.mark.parametrize("method", ["hord", "tpe"])
def test_a_search_learns_to_avoid_where_trials_fail(method):
    history = run({"x": Range(low=0.0, high=1.0)}, lambda x: None if x > 0.4 else -((x - 0.2) ** 2), method)
    assert sum(score is None for _, score in history[20:]) < 9


def test_hord_tries_every_point_of_a_small_space_before_it_repeats_one():
    space = {"n": Range(low=1, high=4), "kind": Choices(choices=["a", "b", "c"])}
    history = run(space, lambda n, kind: n, "hord", trials=20)
    assert len({tuple(options.values()) for options, _ in history[:12]}) == 12


ranges = st.builds(
    lambda low, width, log: Range(low=low, high=low + width, log=log and low > 0),
    st.integers(-9, 9) | st.floats(-1e6, 1e6),
    st.integers(1, 10**6) | st.floats(1e-3, 1e9),
    st.booleans(),
)
choices = st.builds(Choices, choices=st.lists(st.integers() | st.lists(st.booleans()), min_size=1, max_size=4))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@given(
    st.dictionaries(st.sampled_from("abcd"), ranges | choices, min_size=1),
    st.lists(st.none() | st.floats(-1e30, 1e30) | st.just(0.0), min_size=1, max_size=16),
    st.integers(1, 5),
)
def test_proposals_stay_in_the_space_whatever_the_scores(method, space, scores, batch):
    told = iter(scores)
    for options, _ in run(space, lambda **options: next(told), method, len(scores), batch=batch):
        for name, dimension in space.items():
            if isinstance(dimension, Choices):
                assert options[name] in dimension.choices
            else:
                assert dimension.low <= options[name] <= dimension.high
                assert type(options[name]) is (int if dimension.whole else float)
