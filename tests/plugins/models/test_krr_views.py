"""Several views and combat through whole runs: the rules against leakage, experiments, saving and `verify`."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import harness
from harness.cli.commands import app

SUBJECTS = 120
START = """
[datasets.study]
plugin = "files"
connectomes = "a.npy"
subjects = "subjects.txt"
edge_order = "tril"
phenotypes = "people.csv"
id = "id"

[datasets.study.views]
a = {}
b = { connectomes = "b.npy", subjects = "subjects.txt", edge_order = "tril" }
table = { features = "table.csv" }
"""
COMBAT = '{ plugin = "combat", site = "site", keep = ["age", "sex"] }'
MODELS = {
    "search": 'view = ["a", "b"]\nweights = "search"\ndraws = 2',
    "mixed": 'view = ["a", "b", "table"]\nweights = [2, 1, 1]',
    "gaussian": 'view = ["b", "table"]\nkernel = "gaussian"',
    "combat": f"transform = {COMBAT}",
    "combat-both": f'view = ["a", "table"]\ntransform = {COMBAT}',
}
BENCHMARK = '[benchmarks.b]\ntargets = ["score", "illness"]\ngroups = "family"\n'
FOLDS = BENCHMARK + 'split = { column = "fold" }\n'


def simulate():
    """Each view's features, and the phenotypes. Sites are numbers, and families of three lie within a fold."""
    random, number = np.random.default_rng(0), np.arange(SUBJECTS)
    factors, sites = random.normal(size=(SUBJECTS, 3)), number // 3 % 3
    views = {}
    for name, width, factor in zip(("a", "b", "table"), (153, 171, 6), factors.T, strict=True):
        common = 0.1 * random.normal(size=width) + 0.04 * random.normal(size=(3, width))[sites]
        views[name] = (
            common + 0.03 * np.outer(factor, random.normal(size=width)) + 0.06 * random.normal(size=common.shape)
        )
    people = {
        "id": [f"S{7000 + one}" for one in number],
        "family": [f"kin{one // 3}" for one in number],
        "fold": number // 3 % 10,
        "site": np.array([5, 20, 300])[sites],
        "age": random.uniform(20, 60, SUBJECTS),
        "sex": random.choice(["F", "M"], SUBJECTS),
        "score": 100 + 5 * factors[:, :2].sum(axis=1) + random.normal(size=SUBJECTS),
        "illness": np.where(factors[:, 0] + 0.3 * random.normal(size=SUBJECTS) > 0, "yes", "no"),
    }
    return views, pd.DataFrame(people)


def write(folder, views, people, benchmark, models=MODELS):
    for name in ("a", "b"):
        np.save(folder / f"{name}.npy", views[name].astype(np.float32))
    table = pd.DataFrame(views["table"] * 10.0 ** np.arange(6), people["id"], list("uvwxyz"))
    table.to_csv(folder / "table.csv")
    (folder / "subjects.txt").write_text("\n".join(people["id"]))
    people.to_csv(folder / "people.csv", index=False)
    tables = "".join(f'[models.{name}]\nplugin = "krr"\n{MODELS[name]}\n' for name in models)
    (folder / "benchmarks.toml").write_text(START + tables + benchmark)
    return folder / "benchmarks.toml"


def bench(*arguments):
    results = harness.bench(write(*arguments))
    assert not results.failures
    return results


def published(folder):
    return json.dumps(json.loads((folder / "results/leaderboard/leaderboard.json").read_text()))


def mean_weight(folder, model, view):
    models = json.loads((folder / "results/subjects/run.json").read_text())["benchmarks"][0]["models"]
    (chosen,) = (one["chosen"] for one in models if one["name"] == model)
    return np.mean([one["value"] for one in chosen if one["option"] == f"weights.{view}"])


def assert_same_predictions(one, other, query):
    one, other = one.query(query), other.query(query)
    assert set(one["model"]) == set(MODELS)
    np.testing.assert_allclose(one[["predicted", "score"]], other[["predicted", "score"]], rtol=0, atol=1e-6)
    assert one["predicted_class"].equals(other["predicted_class"])


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("untouched")
    return folder, bench(folder, *simulate(), FOLDS + 'save = ["search", "mixed", "combat", "combat-both"]')


def test_views_with_separate_signals_beat_one_and_their_weights_are_published(untouched):
    folder, results = untouched
    r = results.scores.query("metric == 'r'").set_index("model")["value"]
    assert min(r["search"], r["mixed"]) > max(0.8, r["combat"] + 0.1)
    assert all(f'"{option}"' in published(folder) for option in ("weights.a", "weights.table", "kernel.table"))


def test_on_simulated_views_the_search_finds_the_signal_and_adds_its_parts(tmp_path, thorough):
    if not thorough:
        pytest.skip("`make accept` runs it, and test_krr_kernels.py has the quick form")
    (tmp_path / "benchmarks.toml").write_text("""
        datasets.simulated.subjects = 600
        datasets.simulated.views.full = {}
        datasets.simulated.views.first = { couplings = ["AD"], draw = 1 }
        datasets.simulated.views.second = { couplings = ["BD"], draw = 2 }
        datasets.simulated.views.empty = { couplings = [], draw = 3 }
        datasets.simulated.views.blank = { couplings = [], draw = 4 }
        models.krr.each.view = ["first", "second"]
        models.both = { plugin = "krr", view = ["first", "second"], weights = "search" }
        models.three = { plugin = "krr", view = ["empty", "full", "blank"], weights = "search" }
        benchmarks.b = { targets = "score_1", groups = "family" }
    """)
    r = harness.bench(tmp_path / "benchmarks.toml").scores.query("metric == 'r'").set_index("model")["value"]
    assert r["both"] > 0.05 + max(r["krr[first]"], r["krr[second]"])
    assert mean_weight(tmp_path, "three", "full") > 0.7


def test_a_test_subjects_target_changes_no_prediction_in_that_fold(untouched, tmp_path):
    views, people = simulate()
    tested = people["fold"] == 9
    people.loc[tested, "score"] = 400 - 3 * people.loc[tested, "score"]
    people.loc[tested, "illness"] = np.roll(people.loc[tested, "illness"], 1)
    before, after = untouched[1].predictions, bench(tmp_path, views, people, FOLDS).predictions
    assert_same_predictions(before, after, f"subject in {people['id'][tested].tolist()}")
    assert not np.allclose(before["predicted"].fillna(0), after["predicted"].fillna(0))


def test_nothing_is_estimated_from_a_test_subjects_features_site_or_kept_columns(untouched, tmp_path):
    views, people = simulate()
    tested = (people["fold"] == 9).to_numpy()
    changed = tested & (people.index % 2 == 1)
    for view in views.values():
        view[changed] = 0.1 + 0.6 * view[changed, ::-1]
    people.loc[changed, ["age", "site"]] = 70, 20
    after = bench(tmp_path, views, people, FOLDS).predictions
    assert_same_predictions(untouched[1].predictions, after, f"subject in {people['id'][tested & ~changed].tolist()}")


def test_the_weights_are_not_chosen_by_family_resemblance(tmp_path):
    """View b tells the families apart and nothing else, so it wins only where relatives straddle an inner split."""
    views, people = simulate()
    random, family = np.random.default_rng(1), np.arange(SUBJECTS) // 3
    factor = np.linalg.svd(views["a"] - views["a"].mean(axis=0), full_matrices=False)[0][:, :3].sum(axis=1)
    people["score"] = 0.7 * factor / factor.std() + random.normal(size=SUBJECTS // 3)[family]
    views["b"] = 0.1 * random.normal(size=(SUBJECTS // 3, 171))[family] + 0.1 * random.normal(size=(SUBJECTS, 171))
    weights = []
    for groups in ('groups = "family"', ""):
        bench(tmp_path, views, people, f'[benchmarks.b]\ntargets = "score"\nsplit.folds = 10\n{groups}', ["search"])
        weights.append(mean_weight(tmp_path, "search", "b"))
    assert weights[0] < 0.3 < 0.5 < weights[1]


@pytest.mark.parametrize("model", ["mixed", "combat-both"])
def test_a_saved_model_predicts_its_targets(untouched, model):
    folder, _ = untouched
    arguments = [folder / "results/models/b" / model, folder / "benchmarks.toml", "--out", folder / f"{model}.csv"]
    done = CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    predicted = pd.read_csv(folder / f"{model}.csv").query("target == 'score'")["predicted"].astype(float)
    assert np.corrcoef(predicted, simulate()[1]["score"])[0, 1] > 0.7


def test_permutations_and_learning_curves_run_with_a_validation_set(tmp_path):
    keys = "split = { validation = 24, test = 36 }\nsizes = [30, 60]\npermutations = { count = 19 }"
    bench(tmp_path, *simulate(), BENCHMARK + keys, ["search", "combat"])
    permutations = pd.read_csv(tmp_path / "results/leaderboard/permutations.csv")
    assert permutations.query("model == 'search' and metric == 'r'")["p"].tolist() == [0.05]
    assert set(pd.read_parquet(tmp_path / "results/subjects/curves.parquet")["model"]) == {"search", "combat"}


def test_the_leaderboard_says_that_a_site_which_training_lacks_is_left_as_it_is(untouched, tmp_path):
    bench(tmp_path, *simulate(), BENCHMARK + 'split = { column = "site" }', ["combat"])
    note = "combat left the subjects of some sites as they are, since it had fewer than three training subjects"
    assert note in published(tmp_path)
    assert note not in published(untouched[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weights = [2, 1, 1]", "weights = [2, 1]", "weights: expected one weight for each"),
        ('keep = ["age", "sex"]', 'keep = ["score"]', '"score"'),
        ('site = "site"', 'site = "illness"', '"illness"'),
        ("[benchmarks.b]", '[benchmarks.b]\nsave = ["gaussian"]', "gaussian"),
        ('kernel = "gaussian"', 'transform = "tangent"', "matrices"),
    ],
)
def test_bad_input_is_refused_before_any_fit(old, new, message, tmp_path):
    file = write(tmp_path, *simulate(), FOLDS)
    file.write_text(file.read_text().replace(old, new))
    done = CliRunner().invoke(app, ["check", str(file)], catch_exceptions=False)
    assert done.exit_code == 2
    assert message in " ".join(done.output.split())


VERIFIED = {
    "combat": {"weights": "search", "draws": 1, "transform": {"plugin": "combat", "site": "site"}},
    "search": {"weights": "search"},
    "given": {"weights": [2, 1], "kernel": "linear"},
    "gaussian": {"kernel": "gaussian"},
}


@pytest.mark.parametrize("name", VERIFIED)
def test_the_options_pass_verify(name, thorough):
    if not thorough and name != "combat":
        pytest.skip("`make accept` verifies the others")
    verdicts = harness.verify("krr", VERIFIED[name]).verdicts
    assert sum(verdict.status == "pass" for verdict in verdicts) == 12 - (name == "gaussian")
