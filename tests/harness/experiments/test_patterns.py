import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from harness_plugins.datasets.simulated import Simulated


def test_the_pattern_is_each_edges_covariance_with_the_training_predictions(study):
    study.table.loc[::5, "score"] = np.nan
    study.save()
    (study.folder / "regions.txt").write_text("\n".join("ABCDEFGH"))
    tables = """
        [models.ridge]
        plugin = "sklearn"
        estimator = "sklearn.linear_model.Ridge"
        [benchmarks.b]
        targets = "score"
        split.column = "fold"
        explain = "ridge"
        pattern_permutations = 0
    """
    patterns = study.write(tables, dataset='regions = "regions.txt"').bench().patterns
    expected = []
    for fold in range(5):
        train = (study.table["fold"] != fold) & study.table["score"].notna()
        predicted = Ridge().fit(study.edges[train], study.table["score"][train]).predict(study.edges[train])
        expected.append(np.cov(predicted, study.edges[train].T)[0, 1:])
    np.testing.assert_allclose(patterns["value"], np.mean(expected, axis=0), atol=1e-5)
    assert (patterns["region_a"] + patterns["region_b"])[:4].tolist() == ["BA", "CA", "CB", "DA"]


def test_planted_edges_are_recovered_and_the_class_that_the_sign_points_to_is_named(study):
    study.file.write_text("""
        datasets.simulated.subjects = 600
        models.krr = {}
        benchmarks.b = { targets = ["score_1", "diagnosis"], groups = "family", split.folds = 5, explain = "krr" }
    """)
    for target, pattern in study.bench().patterns.groupby("target"):
        assert np.corrcoef(pattern["value"], Simulated().planted(target))[0, 1] > 0.7
    published = study.published()
    assert published["index.html"].count(b'aria-label="Edge pattern') == 2
    assert all(b"the class patient" in published[name] for name in ("index.html", "leaderboard.md"))


@pytest.mark.parametrize("keys", ["split.folds = 5", "split.test = 0.4", "permutations.count = 99"])
def test_among_noise_targets_on_edges_with_a_strong_component_only_the_real_one_is_drawn(study, keys):
    rng = np.random.default_rng(0)
    edges, table = study.simulate(240, 12)
    component = rng.normal(size=(240, 1))
    noise = pd.DataFrame(rng.normal(size=(240, 20))).add_prefix("noise_")
    table = pd.concat([table.assign(real=component[:, 0] + 0.3 * rng.normal(size=240)), noise], axis=1)
    study.save(edges + 0.2 * component * rng.normal(size=66), table)
    results = study.write(
        f'[models.krr]\n[benchmarks.b]\ntargets = {[*noise, "real"]}\nexplain = "krr"\npattern_permutations = 0\n{keys}'
    ).bench()
    assert [one.target for one in results.leaderboard.benchmarks[0].patterns if one.above_chance] == ["real"]
    page = study.published()["index.html"].decode()
    assert re.findall(r'aria-label="Edge pattern: (\w+)', page) == ["real"]
    assert "eliab" not in page


def test_without_a_level_of_chance_no_pattern_is_drawn_and_the_leaderboard_says_how_to_get_one(study):
    study.write('[models.krr]\n[benchmarks.b]\ntargets = "score"\nmetrics = "mae"\nexplain = "krr"').bench()
    assert b"Edge pattern: score" not in study.published()["index.html"]
    assert b"Some have no test" in study.published()["leaderboard.md"]
