"""Bad input exits 2 with the place, the fault and the way out."""

import pytest

MEAN = "[models.mean]\n[benchmarks.b]\n"
SCORE = MEAN + 'targets = ["score"]\n'
ONE = '[benchmarks.b]\ntargets = ["score"]\n'
RIDGE = '[models.ridge]\nplugin = "sklearn"\nestimator = "sklearn.linear_model.Ridge"\n'

FAULTS = {
    "unknown key": (SCORE + 'confound = ["age"]', "benchmarks.b.confound", 'Did you mean "confounds"'),
    "unknown option": ("[models.krr]\nlambda = [1.0]\n" + ONE, "models.krr.lambda", 'Did you mean "lambdas"'),
    "unknown plugin": ("[models.kr]\n" + ONE, "models.kr", 'Did you mean "krr"'),
    "unknown parameter": (RIDGE + "params = { alfa = 1 }\n" + ONE, "models.ridge.params.alfa", '"alpha"'),
    "invalid parameter": (RIDGE + "params = { alpha = -1 }\n" + ONE, "models.ridge", "'alpha' parameter"),
    "unknown column": (MEAN + 'targets = ["Score_"]', "benchmarks.b.targets", 'cohort.csv. Did you mean "score"'),
    "unknown model": (SCORE + 'models = ["maen"]', "benchmarks.b.models", 'Did you mean "mean"'),
    "unknown baseline": (SCORE + 'baseline = "krr"', "benchmarks.b.baseline", '"mean"'),
    "unknown dataset": (SCORE + 'dataset = "cohrt"', "benchmarks.b.dataset", 'Did you mean "cohort"'),
    "unknown metric": (SCORE + 'metrics = ["mea"]', "benchmarks.b.metrics", "Did you mean"),
    "unknown comparator": (SCORE + 'comparators = ["stieger"]', "benchmarks.b.comparators", '"steiger"'),
    "metric of another kind": (SCORE + 'metrics = ["auc"]', "benchmarks.b.metrics", "class targets"),
    "model of another kind": (RIDGE + MEAN + 'targets = ["kind"]\nmodels = ["ridge"]', "b.models", "continuous"),
    "missing file": (SCORE + 'exclude = "gone.txt"', "benchmarks.b.exclude", 'no file "gone.txt"'),
    "unset variable": (SCORE + 'exclude = "${NOT_SET_HERE}"', "benchmarks.b.exclude", "NOT_SET_HERE is not set"),
    "constant target": (MEAN + 'targets = ["sex"]\nwhere = { sex = "F" }', "b.targets", '"sex" is constant'),
    "too many folds": (SCORE + 'groups = "site"', "benchmarks.b.split.folds", "only 4 groups"),
    "two kinds of split": (SCORE + "split = { folds = 5, test = 9 }", "benchmarks.b.split", "do not go together"),
    "all held out": (SCORE + "split = { test = 120 }", "benchmarks.b.split", "Hold out fewer"),
    "confounds of a class": (MEAN + 'targets = ["illness"]\nconfounds = ["age"]', "b.confounds", "residualize"),
    "its own confound": (SCORE + 'confounds = ["score"]', "benchmarks.b.confounds", "also a target"),
    "unseen level": (SCORE + 'confounds = ["site"]\nsplit = { column = "site" }', "b.split", 'level "Ssitea"'),
    "unseen class": (MEAN + 'targets = ["site"]\nsplit = { column = "site" }', "b.split", 'class "Ssitea"'),
    "r of one subject": (SCORE + 'split = { folds = 120 }\nmetrics = ["r"]', "b.metrics", "repeat"),
    "misspelt label": (SCORE + 'where = { illness = "yse" }', "b.where.illness", 'Did you mean "yes"'),
    "nobody left": (SCORE + "where = { age = { min = 900 } }", "benchmarks.b", "120 outside where.age"),
    "size too large": (SCORE + "sizes = [50, 115]", "benchmarks.b.sizes", "115 is more than"),
    "empty range": (RIDGE + 'tune.space."params.alpha" = { low = 2.0, high = 1.0 }\n' + ONE, "tune.space", "low"),
    "unknown dimension": (RIDGE + 'tune.space."params.alfa" = { choices = [1] }\n' + ONE, "tune.space", '"alpha"'),
    "unknown space": (RIDGE + 'tune.space = "he2020"\n' + ONE, "models.ridge.tune.space", "offers no space"),
    "cannot be saved": (RIDGE + ONE + 'save = ["ridge"]', "benchmarks.b.save", "cannot be saved"),
    "covariate is a target": ('[models.covariates]\ncolumns = ["score"]\n' + ONE, "b.models", "a target here"),
    "covariate is a confound": (
        '[models.covariates]\ncolumns = ["age"]\n' + ONE + 'confounds = ["age"]',
        "b.models",
        "a confound here",
    ),
    "not TOML": (SCORE + "split = {", "not valid TOML", "at "),
    "no benchmarks": ("[models.mean]", "there are no benchmarks", "[benchmarks.NAME]"),
}


@pytest.mark.parametrize(("tables", "place", "advice"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_before_any_fit(study, tables, place, advice):
    message = study.write(tables).refusal()
    assert message.startswith("benchmarks.toml: ")
    assert place in message
    assert advice in message


def test_all_faults_are_listed_at_once(study):
    tables = '[models.kr]\n[models.mean]\n[benchmarks.a]\ntargets = ["scor"]\n[benchmarks.b]\ntarget = 1'
    lines = study.write(tables, top="sede = 1").refusal().splitlines()
    for place in ("sede", "models.kr", "benchmarks.a.targets", "benchmarks.b.target"):
        assert any(line.startswith(f"benchmarks.toml: {place}: ") for line in lines), lines


def test_a_subject_list_of_the_wrong_length_is_refused(study):
    (study.folder / "cohort.txt").write_text("\n".join(study.table["id"][1:]))
    message = study.write(SCORE).refusal()
    assert "119" in message
    assert "120" in message


def test_bad_input_exits_2_without_a_traceback_and_leaves_earlier_results(study):
    assert study.write(SCORE).command("bench").exit_code == 0
    before = study.published()
    (study.folder / "cohort.npy").unlink()
    done = study.command("bench")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "datasets.cohort.connectomes" in done.stderr
    assert "Traceback" not in done.stderr
    assert study.published() == before
    assert "Traceback" in study.command("bench", study.file, "--debug").stderr


def test_paths_are_relative_to_the_file_and_expand(study, monkeypatch):
    (study.folder / "a.txt").write_text("S7000")
    (study.folder / "b.txt").write_text("S7001")
    (study.folder / "c.txt").write_text("S7002")
    monkeypatch.setenv("HOME", str(study.folder))
    monkeypatch.setenv("STUDY", str(study.folder))
    plan = study.benchmark('targets = "score"\nexclude = ["a.txt", "~/b.txt", "${STUDY}/c.txt"]')
    assert plan.sample.dropped == {"excluded": 3}


def test_a_file_with_a_byte_order_mark_and_crlf_is_read(study):
    study.file.write_bytes(b"\xef\xbb\xbf" + study.write(SCORE).file.read_bytes().replace(b"\n", b"\r\n"))
    assert len(study.plan().benchmarks[0].sample) == 120


def test_an_option_that_a_plugin_declares_wins_over_the_cores_key_of_that_name(study):
    study.file.write_text('datasets.simulated.missing = 0.3\nmodels.mean = {}\nbenchmarks.b.targets = "score_1"')
    assert set(study.bench().scores["subjects"]) == {280}
