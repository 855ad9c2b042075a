"""How often the tests of patterns reject on simulated cohorts, from the plan to the leaderboard's rows."""

import asyncio
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import harness
from harness.experiments.study import plan_study
from harness.fits.fitter import Fitter
from harness.interface.reporter import Reporter
from harness.leaderboard.build import build_leaderboard
from harness.predictions.gathering import gather
from harness.results.folder import results_folder
from harness.spec.arguments import as_tables
from harness.spec.opening import open_tables
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.datasets.simulated.connectomes import region_names

KRR = {"lambdas": [0.01, 1, 100]}


def standings(folder: Path, cohorts, names, model, **keys):
    """Of each cohort, as `harness.evaluate` gives them, but with no worker, cache or page, which take most time."""
    tables = {"models": {"krr": model}, "datasets": {}, "benchmarks": {}}
    for number, (edges, table) in enumerate(cohorts):
        own = as_tables(edges.astype(np.float32), table, "krr", 0, {"edge_order": "tril", "regions": names, **keys})
        (dataset,), (benchmark,) = own["datasets"].values(), own["benchmarks"].values()
        tables["datasets"][f"d{number}"] = dataset
        tables["benchmarks"][f"b{number}"] = benchmark | {"dataset": f"d{number}", "explain": "krr"}
    fitter = Fitter()

    async def run(fit):
        views = tuple(study.files.mapped(view, folder) for view in fit.model.views)
        return fitter.run(fit.job(views, "cpu", folder / "fit", folder / "log"), 1, lambda epoch: None)

    with open_tables(tables, folder, Reporter()) as (spec, faults):
        study = plan_study(spec, faults, results_folder(folder, None), Reporter())
        stored = gather(study, asyncio.run(study.fit_all(run)), folder)
        return build_leaderboard(stored, study.metrics, study.comparators).benchmarks


def labels(networks, size):
    return [f"17Networks_LH_{chr(65 + network)}_{one + 1}" for network in range(networks) for one in range(size)]


def pair_of_edges(networks, size):
    first, second = np.array(np.tril_indices(networks * size, -1)) // size
    return first * (first + 1) // 2 + second


def null_cohort(rng):
    """Families, sites and age move both the edges and some targets. Sites also differ in the noise of both."""
    family = np.repeat(np.arange(45), rng.integers(1, 4, 45))
    site, count, pairs = rng.permutation(np.arange(45) % 5)[family], len(family), pair_of_edges(4, 3)
    age, by_family, by_site = rng.normal(size=count), rng.normal(size=45)[family], rng.normal(size=5)[site]
    noisy = np.where(site == 0, 1.8, 0.9)

    def effects(levels):
        return rng.normal(size=(levels, 10))[:, pairs] + rng.normal(size=(levels, 66))

    edges = effects(45)[family] + effects(5)[site] + effects(count) * noisy[:, None] + np.outer(age, effects(1))
    edges += 2 * rng.normal(size=(count, 1)) * rng.normal(1, 1, 66)
    noise = rng.normal(size=(5, count))
    table = {
        "family": [f"f{one}" for one in family],
        "site": [f"s{one}" for one in site],
        "age": age,
        "familial": by_family + 0.5 * noise[0] + age,
        "by_site": by_site + noise[1] * noisy,
        "aged_class": np.where(age + noise[2] > 0.5, "ill", "well"),
        "kind": rng.permutation(np.resize(["a", "a", "b", "c"], count)),
        "skewed": np.exp(noise[3] / 2),
        "patchy": np.where(rng.random(count) < 0.15, np.nan, noise[3] + noise[4]),
        "plain": noise[4],
    }
    return 0.04 * edges, pd.DataFrame(table)


FOLDS = {"folds": 3}
DESIGNS = {
    "families": {"targets": "familial", "groups": "family", "confounds": "age", "split": FOLDS},
    "sites as groups": {"targets": "by_site", "groups": "site", "split": {"folds": 5}},
    "sites as a confound": {"targets": "by_site", "confounds": "site", "split": FOLDS},
    "two classes and a confound": {"targets": "aged_class", "confounds": "age", "residualize": "edges", "split": FOLDS},
    "three classes": {"targets": "kind", "split": FOLDS},
    "several targets": {"targets": ["skewed", "patchy", "plain"], "split": FOLDS},
    "holdout with families": {"targets": "familial", "groups": "family", "confounds": "age", "split": {"test": 0.3}},
    "halves with families": {
        "targets": "familial", "groups": "family", "confounds": "age", "split": {"halves": 5, "folds": 2}
    },
}  # fmt: skip


class Rates(NamedTuple):
    any_pair: float
    any_region: float
    pair_p: float
    drawn: float


def null_rates(folder, design, runs):
    """Cohorts whose patterns are all withheld do not count."""
    found, seeds = [], itertools.count()
    while len(found) < runs:
        assert next(seeds) < 2 * runs
        cohorts = [null_cohort(np.random.default_rng(next(seeds))) for _ in range(min(100, runs - len(found)))]
        done = standings(folder, cohorts, labels(4, 3), KRR, pattern_permutations=99, **DESIGNS[design])
        for one in (one for one in done if one.patterns):
            assert all(row.q is not None for row in (*one.networks, *one.regions))
            anywhere = (any(row.found for row in rows) for rows in (one.networks, one.regions))
            drawn = any(pattern.above_chance for pattern in one.patterns)
            found.append([*anywhere, np.mean([pair.p <= 0.05 for pair in one.networks]), drawn])
    return Rates(*np.mean(found, axis=0).tolist())


@pytest.mark.parametrize("design", DESIGNS)
def test_on_null_cohorts_at_most_seven_percent_are_rejected(tmp_path, design, thorough):
    rates = null_rates(tmp_path, design, 1000 if thorough else 6)
    print(f"{design}: {rates}")
    assert max(rates) <= 0.07 if thorough else max(rates) <= 1 / 3


def planted_cohort(rng, shared):
    """Of 153 pairs, the target follows one, at r = 0.5. Pairs vary by different amounts."""
    pairs, factors = pair_of_edges(17, 3), rng.normal(size=(300, 153))
    sizes = rng.permutation(np.geomspace(0.003, 0.1, 153))
    sizes[40] = 0.06
    edges = (sizes * factors)[:, pairs] + 0.05 * rng.normal(size=(300, len(pairs))) + rng.normal(0, 0.15, len(pairs))
    edges += shared * rng.normal(size=(300, 1)) * rng.normal(size=len(pairs))
    return edges, pd.DataFrame({"score": factors[:, 40] + np.sqrt(3) * rng.normal(size=300)})


@pytest.mark.parametrize(("shared", "permutations"), [(0, None), (0, 99), (0.03, None)])
def test_one_planted_pair_among_153_is_found_and_few_others_are(tmp_path, thorough, shared, permutations):
    planted, others, by_p = [], [], []
    cohorts = (planted_cohort(np.random.default_rng(seed), shared) for seed in range(40 if thorough else 1))
    keys = {"targets": "score", "split": FOLDS, "pattern_permutations": permutations}
    for one in standings(tmp_path, cohorts, labels(17, 3), {}, **keys):
        assert len(one.networks) == 153
        for pair in one.networks:
            is_planted = (pair.network_a, pair.network_b) == ("E", "I")
            (planted if is_planted else others).append(pair.found)
            by_p += [] if is_planted else [pair.p <= 0.05]
    print(f"planted {np.mean(planted):.1%}, others {np.mean(others):.2%}, others by p {np.mean(by_p):.1%}")
    assert np.mean(planted) >= 0.8
    assert np.mean(others) <= 0.01
    assert np.mean(by_p) <= 0.07


def test_the_simulated_cohorts_couplings_are_found_though_they_are_its_main_components(tmp_path, thorough):
    drawn = (Simulated(seed=seed).load(harness.Request((), tmp_path)) for seed in range(40 if thorough else 1))
    cohorts = ((one.edges, one.phenotypes) for one in drawn)
    names = [f"7Networks_LH_{name[0]}_{name[1:]}" for name in region_names(30)]
    planted, others = [], []
    for one in standings(tmp_path, cohorts, names, {}, targets="score_1", groups="family", split=FOLDS):
        for pair in one.networks:
            (planted if pair.network_a + pair.network_b in ("AD", "BD") else others).append(
                [pair.found, pair.p <= 0.05]
            )
    print(f"by q and by p: planted {np.mean(planted, axis=0)}, others {np.mean(others, axis=0)}")
    assert np.mean(planted) >= 0.9
    assert np.mean(others, axis=0).max() <= (0.07 if thorough else 1 / 8)
