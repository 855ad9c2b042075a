"""Copies are refused, and near copies stay on one side of every split."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Request
from harness.cohort import copies
from harness.cohort.edge_summary import summarise
from harness.cohort.edges import CleanEdges
from harness.interface.connectomes import region_count
from harness_plugins.datasets.simulated import Simulated

NOISE = '[models.krr]\n[benchmarks.b]\ntargets = "noise"\n'


def near(edges):
    count, regions = len(edges), region_count(edges.shape[1])
    found = summarise(CleanEdges(edges, np.arange(count), np.ones(regions, bool)), ["someone"] * count)
    return copies.find_copies(found.sampled, found.digests).near


def windows(people, starts, regions=20):
    """Overlapping windows of 100 volumes, in runs by person."""
    rng, lower = np.random.default_rng(0), np.tril_indices(regions, -1)
    series = rng.normal(size=(people, regions, 4)) @ rng.normal(size=(people, 4, 200))
    series += 2 * rng.normal(size=series.shape)
    return np.array([np.corrcoef(one[:, start : start + 100])[lower] for one in series for start in starts], "f4")


@pytest.mark.parametrize(
    "rounded", [lambda edges: edges.round(6), lambda edges: edges.round(3), lambda edges: edges.astype("f2")]
)
def test_a_copy_that_differs_by_rounding_is_refused_unless_it_shares_a_group(study, rounded):
    study.edges[[4, 100]] = rounded(study.edges[[3, 7]])
    study.save()
    assert 'to rounding, which could be both trained and tested on: "S7003", "S7004"; "S7007", "S7100".' in (
        study.write(NOISE).refusal()
    )
    assert "S7003" not in study.write(NOISE + 'groups = "family"').refusal()


def test_overlapping_windows_become_one_group_per_person_and_noise_scores_at_chance(study):
    person = np.arange(120) // 3
    study.save(windows(40, (0, 10, 20)), study.table.assign(noise=study.table["noise"][person].to_numpy()))
    done = study.write(NOISE + "split.folds = 5").command("bench")
    rows = pd.read_parquet(study.results / "subjects/predictions.parquet").sort_values("subject")
    np.testing.assert_array_equal(rows["group"].factorize()[0], person)
    assert pd.read_csv(study.results / "leaderboard/scores.csv")["value"][0] < 0.3
    assert '"S7000", "S7001", "S7002"' in done.stderr and "120 subjects have connectomes that are near" in done.stdout
    assert not any(b"S7000" in content for content in study.published().values())


@pytest.mark.parametrize("column", ["part", "fold"])
def test_a_given_split_that_separates_near_copies_is_noted_for_a_few_and_refused_for_more(study, column):
    edges, table = study.simulate(600, 20)
    tested = table.index[table["part"] == "test"]

    def with_copies(count):
        edges[tested[:count]] = edges[tested[:count] - 6] + 0.03 * np.random.default_rng(0).normal(size=(count, 190))
        study.save(edges, table)
        return study.write(NOISE + f'split.column = "{column}"')

    with_copies(2).command("bench")
    assert b"a near copy on the other side of the split" in study.published()["leaderboard.md"]
    assert "have a near copy on the other side" in with_copies(9).refusal()
    assert study.write(NOISE + f'split = {{ column = "{column}", allow_duplicates = true }}').plan()


def test_a_test_cohort_of_reprocessed_training_scans_is_refused(study):
    edges, table = study.simulate(regions=20)
    study.save(edges, table)
    other = study.save(np.arctanh(edges[:40]) + 0.05, study.simulate(40, prefix="T")[1], "again")
    assert "40 of the 40 test" in study.write(other + NOISE + 'dataset = "cohort"\ntest_dataset = "again"').refusal()


@given(st.integers(0, 2**32), st.integers(5, 300), st.integers(3, 30), st.sampled_from(["plain", "component", "sites"]))
def test_strangers_are_never_near_copies(seed, count, regions, structure):
    rng, size = np.random.default_rng(seed), regions * (regions - 1) // 2
    shared = {
        "plain": 0,
        "component": 3 * rng.normal(size=(count, 1)) * rng.normal(size=size),
        "sites": rng.normal(size=(3, size))[np.arange(count) % 3],
    }[structure]
    assert len(set(near((rng.normal(size=(count, size)) + shared).astype("f4")))) == count


@pytest.mark.parametrize("options", [{}, {"subjects": 2000, "regions": 20}, {"regions": 100}, {"regions": 6}])
def test_simulated_relatives_are_not_near_copies(options, tmp_path):
    edges = Simulated(**options).load(Request((), tmp_path)).edges
    assert len(set(near(edges))) == len(edges)


def test_half_overlapping_windows_are_found_too():
    np.testing.assert_array_equal(near(windows(60, (0, 50, 100), 30)), np.arange(180) // 3)


def test_in_abide_the_one_scan_that_is_there_twice_is_the_only_group(data):
    subjects = np.loadtxt(data / "abide/subjects.txt", int)
    found = near(np.load(data / "abide/edges.npy"))
    assert sorted(subjects[np.bincount(found)[found] > 1]) == [50578, 50602]


def test_a_large_cohort_is_searched_in_work_that_grows_with_its_size(thorough):
    count, rng = 200_000 if thorough else 16_000, np.random.default_rng(0)
    edges = rng.standard_normal((count, 66), np.float32)
    edges[-100:] = edges[:100] + 0.2 * rng.standard_normal((100, 66), np.float32)
    np.testing.assert_array_equal(near(edges), np.arange(count) % (count - 100))
    assert sum(len(cell) ** 2 for cell in copies._neighbourhoods(edges)) <= 24 * 256 * count
