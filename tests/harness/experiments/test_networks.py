"""Patterns by region and by network, through the whole command."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

from harness.experiments import plan

ATLAS = pd.DataFrame({"name": list("stuvwxyz"), "network": [*"=AABBCC", None], "x": range(8), "y": 0, "z": 1})
RIDGE = '[models.ridge]\nplugin = "sklearn"\nestimator = "sklearn.linear_model.Ridge"\n'


@pytest.fixture
def write(study):
    ATLAS.to_csv(study.folder / "atlas.csv", index=False)
    return lambda tables: study.write(tables, dataset='atlas_labels = "atlas.csv"')


def test_the_tables_sum_up_the_published_edges_and_are_rebuilt_from_the_subjects_folder(study, write):
    study.edges[:, [6, 7, 8, 9, 14, 19, 25]] = np.nan  # The region w, which is then removed.
    study.table["score"] = study.edges[:, 2] + 0.1 * study.table["noise"]
    study.save()
    results = write('[models.krr]\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 3\nexplain = "krr"').bench()
    edges = results.patterns.rename(columns={"region_a": "region_b", "region_b": "region_a"})
    edges, network = pd.concat([results.patterns, edges]), ATLAS.set_index("name")["network"]
    by_pair = edges.groupby([edges[end].map(network) for end in ("region_a", "region_b")])["value"].mean()
    pairs, regions = results.networks.set_index(["network_a", "network_b"]), results.regions.set_index("region")
    assert list(map("".join, pairs.index)) == ["=A", "=B", "=C", "AA", "AB", "AC", "BC", "CC"]
    np.testing.assert_allclose(pairs["value"], by_pair[pairs.index], atol=1e-8)
    assert pairs.index[pairs["q"] < 0.05].tolist() == [("A", "A")]
    strength = edges["value"].abs().groupby(edges["region_a"]).mean()
    assert regions["strength"].to_dict() == pytest.approx(strength.to_dict()) and "w" not in strength
    summary = results.network_summary.set_index("network")
    assert summary["strength"].to_dict() == pytest.approx(strength.groupby(network).mean().to_dict())
    assert summary[["regions", "pairs_found"]].to_numpy().tolist() == [[1, 0], [2, 1], [1, 0], [2, 0]]
    assert [region.xyz[0] for region in results.leaderboard.run.benchmarks[0].atlas] == [0, 1, 2, 3, 5, 6, 7]
    published = study.published()
    assert published["networks.csv"].startswith(
        b"benchmark,model,target,network_a,network_b,value,p,q\nb,krr,score,'=,"
    )
    assert b"1 of 8 network pairs" in published["leaderboard.md"]
    for gone in study.results / "leaderboard", study.results / "cache":
        shutil.rmtree(gone)
    (study.folder / "atlas.csv").unlink()
    assert study.command("report", study.results).exit_code == 0
    assert study.published() == published


def test_permutations_as_further_columns_equal_one_refit_each(study, write, monkeypatch):
    study.table.loc[::9, "other"] = np.nan
    study.save()
    keys = 'targets = ["other", "kind"]\ngroups = "family"\nsplit.folds = 3\nexplain = "krr"\npattern_permutations = 20'
    at_once = write(f"[models.krr]\n[benchmarks.b]\n{keys}").bench()
    monkeypatch.setattr(plan, "_PERMUTED_VALUES_PER_FIT", 1)
    singly = study.bench()
    assert (at_once.fits_run, singly.fits_run) == (3 + 1, 21)
    pd.testing.assert_frame_equal(at_once.networks, singly.networks)


def test_check_shows_the_cost_and_the_networks(study, write):
    write(f'{RIDGE}[models.krr]\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 5\nexplain = ["ridge", "krr"]')
    shown = " ".join(study.command("check").output.split())
    assert "ridge are tested against 99 permutations, which take 100 of its fits" in shown
    assert "krr are tested against 999 permutations, which take 1 of its fits" in shown
    assert "= (1), A (2), B (2) and C (2). Regions in no network: 1." in shown
    assert "111 of 111 fits to run" in shown


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("pattern_permutations = 99", "only for a benchmark with explain"),
        ('explain = "krr"\npattern_permutations = 5', "no q can be"),
    ],
)
def test_a_number_of_permutations_that_could_do_nothing_is_refused(study, keys, words):
    assert words in study.write(f'[models.krr]\n[benchmarks.b]\ntargets = "score"\n{keys}').refusal()


def test_no_test_subjects_target_sways_the_tests_of_a_holdout(study, write):
    keys = 'targets = "score"\nconfounds = "age"\nsplit.column = "part"\nexplain = "krr"'
    before = write(f"[models.krr]\n[benchmarks.b]\n{keys}").bench().networks
    study.table.loc[study.table["part"] == "test", "score"] += 3 * study.table["noise"]
    study.save()
    pd.testing.assert_frame_equal(study.bench().networks, before)
    assert before["p"].notna().all()


def test_a_target_that_each_site_shares_gets_no_test(study, write):
    study.table["site"] = np.repeat(list("abcde"), [20, 22, 24, 26, 28])
    study.table["score"] = study.table["site"].map(dict(zip("abcde", [1, 3.5, 2, 5, 4.5], strict=True)))
    study.save()
    keys = 'targets = "score"\ngroups = "site"\nsplit.folds = 5\nmetrics = "mae"\nexplain = "krr"'
    pairs = write(f"[models.krr]\n[benchmarks.b]\n{keys}").bench().networks
    assert len(pairs) == 9 and pairs[["p", "q"]].isna().all(axis=None)


def test_a_model_of_several_views_has_a_pattern_for_each_view_of_connectomes(study):
    study.file.write_text("""
        datasets.simulated = { subjects = 200, views = { fine = {}, coarse.regions = 8, table.features = 5 } }
        models.krr.view = ["fine", "coarse", "table"]
        models.one = { plugin = "krr", view = "coarse" }
        benchmarks.b = { targets = "diagnosis", split.folds = 3, explain = ["krr", "one"], pattern_permutations = 99 }
    """)
    results = study.bench()
    assert [(one.name, one.view, one.points_to) for one in results.leaderboard.benchmarks[0].patterns] == [
        ("diagnosis [fine]", "fine", "patient"),
        ("diagnosis [coarse]", "coarse", "patient"),
        ("diagnosis", "coarse", "patient"),
    ]
    assert results.regions.groupby("target", sort=False).size().tolist() == [30, 8, 8]
    pairs = pd.read_csv(io.BytesIO(study.published()["networks.csv"])).query("network_b == 'D' and q < 0.05")
    signs = pairs.pivot(index="target", columns="network_a", values="value")[["A", "B"]].apply(np.sign)
    assert signs.to_numpy().tolist() == [[1, -1]] * 3
