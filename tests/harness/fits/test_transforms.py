"""Transforms chain, declare columns, change width and can be tuned, all from training subjects alone."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

PLUGIN = """
import numpy as np
import harness

class BySite(harness.Transform):
    column: str = "fold"

    @property
    def traits(self):
        return harness.Traits(columns=(self.column,), labels=(self.column,))

    def estimate(self, training):
        return {"effects": np.linalg.lstsq(design(training), training.edges)[0]}

    def apply(self, state, connectomes):
        return connectomes.edges - design(connectomes) @ state["effects"]

class Undeclared(harness.Transform):
    count: int = 6

    def estimate(self, training):
        edges = training.edges.astype(float)
        return {"mean": edges.mean(0), "axes": np.linalg.svd(edges - edges.mean(0))[2][: self.count]}

    def apply(self, state, connectomes):
        return (connectomes.edges - state["mean"]) @ state["axes"].T

class Components(Undeclared):
    def output_width(self, features):
        return self.count

class Square(harness.Model):
    @property
    def traits(self):
        return harness.Traits(matrices=True)

    def fit(self, training):
        training.connectomes.matrices

def design(connectomes):
    return np.column_stack([np.ones(len(connectomes)), connectomes.covariates])

@harness.hookimpl
def harness_transforms():
    return {"by-site": BySite, "components": Components, "undeclared": Undeclared}

@harness.hookimpl
def harness_models():
    return {"square": Square}
"""
CHAIN = 'transform = [{ plugin = "by-site", column = "scanner" }, "components"]\n'
TUNED = 'tune = { trials = 6, space = { "transform.1.count" = { choices = [1, 25] } } }\n'
RIDGE = '[models.ridge]\nplugin = "sklearn"\nestimator = "sklearn.linear_model.Ridge"\n'
SCORE = '[benchmarks.b]\ntargets = "score"\nsplit.column = "fold"\n'


@pytest.fixture
def study(study):
    study.table["scanner"] = np.arange(120) % 3 + 11
    study.edges += 0.1 * np.eye(3, 28, dtype=np.float32)[np.arange(120) % 3]
    study.save()
    return study


def test_a_chain_equals_its_steps_by_hand(study):
    found = study.write(RIDGE + CHAIN + SCORE, plugin=PLUGIN).bench().predictions.set_index("subject")["predicted"]
    table, edges = study.table, pd.DataFrame(study.edges.astype(float))
    for tested in (table["fold"] == fold for fold in range(5)):
        centred = edges - edges[~tested].groupby(table["scanner"]).mean().loc[table["scanner"]].to_numpy()
        features = PCA(6).fit(centred[~tested]).transform(centred)
        expected = Ridge().fit(features[~tested], table["score"][~tested]).predict(features[tested])
        np.testing.assert_allclose(found[table["id"][tested]], expected, atol=1e-3)


def test_a_transforms_option_is_tuned_and_its_saved_model_keeps_the_choice(study):
    study.write("[models.krr]\n" + CHAIN + TUNED + SCORE + 'save = "krr"', plugin=PLUGIN).bench()
    assert {one["value"] for one in study.models()["krr"]["chosen"] if one["option"] == "transform.1.count"} == {25}
    done = study.command("predict", study.results / "models" / "b" / "krr", study.file)
    assert np.corrcoef(pd.read_csv(io.StringIO(done.stdout))["predicted"], study.table["score"])[0, 1] > 0.85


def test_nothing_in_a_tuned_chain_is_estimated_from_test_subjects(study):
    changed = (study.table["fold"] == 4) & (study.table.index % 2 == 1)
    before = study.write(RIDGE + CHAIN + TUNED + SCORE, plugin=PLUGIN).bench().predictions
    study.edges[changed] *= -0.7
    study.table.loc[changed, "scanner"] = 11
    study.table.loc[study.table["fold"] == 4, "score"] *= -1
    study.save()
    after = study.bench().predictions
    same = (before["fold"] == 4) & before["subject"].isin(study.table["id"][~changed])
    np.testing.assert_allclose(before["predicted"][same], after["predicted"][same], atol=1e-6)
    assert same.sum() == 12
    assert not np.allclose(before["predicted"][~same], after["predicted"][~same], atol=1e-3)


def test_a_changed_column_of_a_transform_is_fitted_again(study):
    study.write(RIDGE + CHAIN + SCORE, plugin=PLUGIN).bench()
    study.table["scanner"] = study.table["scanner"].to_numpy()[np.random.default_rng(0).permutation(120)]
    study.save()
    assert study.bench().fits_cached == 0


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        ('krr]\ntransform = { plugin = "by-site", column = "score" }', 'a transform of "krr" uses "score", a target'),
        ('krr]\ntransform = { plugin = "by-site", column = "gaps" }', 'needs every subject\'s "gaps", and 1 lack it'),
        ('krr]\ntransform = { plugin = "by-site", column = "lone" }', 'only one subject has the level "0" of "lone"'),
        ('square]\ntransform = "components"', "square needs matrices, and the transform components gives features"),
        ('krr]\ntransform = ["tangent", { plugin = "components", cuont = 1 }]', "models.krr.transform.1.cuont: "),
        (f"krr]\n{CHAIN}{TUNED.replace('.1.', '.')}", 'counted from 0, as "transform.1.count"'),
        ('krr]\ntransform = "tangent"\ntune.space."transform.shrinkage" = { low = 0.0, high = 2.0 }', "less than 1"),
        ("krr]\ntransform = [3]", "expected a name, a table such as"),
    ],
)
def test_a_transform_that_cannot_work_is_a_fault_before_any_fit(study, model, fault):
    study.save(
        table=study.table.assign(
            lone=np.arange(120).clip(0, 1), gaps=study.table["scanner"].where(study.table.index > 0)
        )
    )
    assert fault in study.write(f"[models.{model}\n{SCORE}", plugin=PLUGIN).refusal()


def test_a_transform_may_use_a_confound(study):
    tables = RIDGE + 'transform = { plugin = "by-site", column = "sex" }\n' + SCORE + 'confounds = "sex"'
    assert study.write(tables, plugin=PLUGIN).plan().benchmarks[0].models[0].covariate_names == ("sex",)


@pytest.mark.filterwarnings("ignore:square failed")
def test_features_of_an_undeclared_width_are_never_taken_for_a_smaller_matrix(study):
    tables = RIDGE + 'transform = "undeclared"\n[models.square]\ntransform = "undeclared"\n' + SCORE
    (failed,) = study.write(tables, plugin=PLUGIN).bench().failures
    assert (failed.model, "it needs matrices" in failed.reason) == ("square", True)
