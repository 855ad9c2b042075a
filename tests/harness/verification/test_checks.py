import sys
from pathlib import Path

import pytest

import harness

pytestmark = pytest.mark.slow

FAULTY = Path(__file__).with_name("faulty.py")
STATE = "keeps no state between fits"
LEARNS = "learns a planted signal"
UNCHANGED = "leaves its input unchanged"
FAULTS = [
    ("Raises", "fits and predicts", "RuntimeError: [red]out of luck"),
    ("Crashes", "fits and predicts", "its process exited"),
    ("Unseeded", "repeats under one seed", "Seed every generator from training.seed"),
    ("WarmStart", STATE, "after other fits"),
    ("WritesToShared", STATE, "after other fits"),
    ("KeepsFile", STATE, "and not the second"),
    ("Constant", LEARNS, "r = 0.00"),
    ("Centred", LEARNS, "undo any scaling"),
    ("BackwardScores", LEARNS, "members the higher scores"),
    ("ClaimsClasses", "handles the kinds of target that it declares", 'Traits(kinds=("continuous",))'),
    ("IgnoresGaps", "handles missing targets", "Traits(one_target=True)"),
    ("NeedsTwoSplits", "handles a validation set", "one inner split"),
    ("WritesToValues", UNCHANGED, "training.values. Work on a copy"),
    ("WritesToX", UNCHANGED, "X in fit, y in fit, X in predict. Work on a copy"),
    ("CentresEachCall", "predicts a subject alike whoever else is in the call", "among fewer subjects"),
    ("ScalesByCohort", "learns nothing from test subjects", "the cohort's mean"),
    ("PoolsTargets", "fits its targets independently", "remove independent=True"),
    ("RestoresWrongly", "predicts the same once saved and restored", "Predictor.state must give"),
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "check", "advice"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_faulty_model_fails_its_own_check_alone_and_is_told_what_to_change(name, check, advice):
    with pytest.raises(harness.VerificationError) as caught:
        harness.verify(name, plugins=FAULTY)
    assert [failure.check for failure in caught.value.verification.failures] == [check]
    assert advice in str(caught.value)


def test_a_sound_model_passes_every_check_and_each_check_has_a_faulty_model(tmp_path):
    verdicts = harness.verify("Sound", plugins=[FAULTY]).verdicts
    assert {verdict.status for verdict in verdicts} == {"pass"}
    assert {verdict.check for verdict in verdicts} == {check for _, check, _ in FAULTS}
    assert not list(tmp_path.iterdir())


def test_an_estimator_that_declares_no_kind_passes_and_is_told_how_to():
    remarks = [one.message for one in harness.verify("Plain", plugins=FAULTY).verdicts if one.status == "pass"]
    assert "RegressorMixin" in "".join(remarks)


def test_a_transductive_model_may_depend_on_the_other_test_subjects():
    verdicts = harness.verify("Transductive", plugins=FAULTY).verdicts
    assert "learns nothing from test subjects" in [one.check for one in verdicts if "transductive" in one.message]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("krr", {}),
        ("krr", {"transform": "tangent"}),
        ("mean", {}),
        ("covariates", {"columns": ["age", "sex"]}),
        ("cpm", {}),
        ("sklearn", {"estimator": "sklearn.linear_model.RidgeClassifierCV"}),
    ],
)
def test_the_built_in_models_pass(name, options):
    assert not harness.verify(name, options).failures


@pytest.mark.parametrize("name", ["fnn", "brainnetcnn", "gcnn", "bnt", "neurograph", "meanmlp"])
def test_the_networks_pass_without_keras_in_the_calling_process(name, thorough):
    if not thorough:
        pytest.skip("each network takes a dozen fits: run `make accept`")
    imported = "keras" in sys.modules
    assert not harness.verify(name).failures
    assert ("keras" in sys.modules) == imported
