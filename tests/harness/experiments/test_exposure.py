"""Neither a pattern nor a saved model may be one subject's data."""

import json

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*not saved")

BOTH = """
    [models.{model}]
    [benchmarks.b]
    targets = {targets}
    split = {{ column = "part" }}
    explain = "{model}"
    pattern_permutations = 0
    save = "{model}"
    {keys}
"""


def run(study, edges, table, targets, keys="", model="krr"):
    study.save(edges, table)
    tables = BOTH.format(model=model, targets=targets, keys=keys)
    results = study.write(tables, dataset='valid = [10500]\nimpute = "zero"').bench()
    file = study.results / "models/b" / model / "model.json"
    parts = json.loads(file.read_text())["parts"] if file.exists() else []
    return set(results.patterns["target"]), [target["name"] for part in parts for target in part["targets"]]


@pytest.mark.parametrize("regions", [6, 40])
def test_an_outlier_keeps_its_target_out_of_the_patterns_and_the_saved_model(study, regions):
    edges, table = study.simulate(regions=regions)
    table.loc[1, "score"] = 10500
    assert run(study, edges, table, ["score", "other"]) == ({"other"}, ["other"])
    assert 'b: krr: it is not saved for "score"' in study.command("check").stderr
    notes = " ".join(study.models()["krr"]["notes"])
    assert 'no edge pattern is given for "score"' in notes and 'not saved for "score"' in notes


@pytest.mark.parametrize(("members", "given"), [(1, False), (2, False), (12, True)])
def test_a_class_of_one_or_two_gives_no_pattern_or_saved_model(study, members, given):
    edges, table = study.simulate(regions=30)
    table.loc[table.index[table["part"] == "train"][:members], "kind"] = "rare"
    patterns, saved = run(study, edges, table, ["kind"])
    assert (bool(patterns), bool(saved)) == (given, given)


def test_a_connectome_on_another_scale_gives_no_pattern_or_saved_model(study):
    study.edges[1] *= 100
    assert run(study, study.edges, study.table, ["score"]) == (set(), [])


@pytest.mark.parametrize("level", ["a site of one", "z site of one"])
def test_a_confounds_level_of_one_would_store_that_subjects_edges_so_nothing_is_saved(study, level):
    study.table["site"] = study.table["site"].str.lower()
    study.table.loc[1, "site"] = level
    assert run(study, study.edges, study.table, ["score"], 'confounds = "site"\nresidualize = "edges"')[1] == []
    assert 'not saved, since in "site"' in study.models()["krr"]["notes"][-1]


def test_a_model_that_singles_out_one_subject_gives_no_pattern(study):
    plugin = """
        import harness

        class Single:
            def fit(self, X, y):
                self.top = X[:, 0].max()

            def predict(self, X):
                return 1.0 * (X[:, 0] == self.top)

        @harness.hookimpl
        def harness_models():
            return {"single": Single}
    """
    tables = '[models.single]\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 5\nexplain = "single"'
    tables += "\npattern_permutations = 0"
    assert study.write(tables, plugin=plugin).bench().patterns.empty


def test_patterns_do_not_name_classes_that_may_be_families(study):
    edges, table = study.simulate(regions=30)
    study.save(edges, table.assign(clan=[f"clan{number % 15}" for number in range(len(table))]))
    tables = '[models.krr]\n[benchmarks.b]\ntargets = "clan"\nsplit.folds = 4\nexplain = "krr"'
    names = np.unique(study.write(tables).bench().patterns["target"])
    assert sorted(names) == sorted(f"clan: class {number}" for number in range(1, 16))
