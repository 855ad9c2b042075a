"""Verifying models that read time series, several views or columns, and tables with `each` or `view`."""

from pathlib import Path

import pytest

import harness

pytestmark = pytest.mark.slow

PLUGIN = Path(__file__).with_name("other_inputs.py")
CONSISTENT = "predicts a subject alike whoever else is in the call"
NO_LEAK = "learns nothing from test subjects"
FILE = """
[datasets.files]
connectomes = "absent/aal.npy"
views = { aal = {}, cc200 = { connectomes = "absent/cc200.npy" } }

[models.atlases]
plugin = "Ridge"
each = { view = ["aal", "cc200"] }

[models.cleaned]
plugin = "Ridge"
each = { transform = ["RegressOut", "RegressOutInApply"] }

[models.both]
plugin = "LastView"
view = ["cc200", "aal"]
views = ["cc200", "aal"]

[models.mistyped]
plugin = "Ridge"
each = { timeout = ["soon", 60] }
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("benchmarks.toml").write_text(FILE)


def verify(name, **options):
    return harness.verify(name, options, file="benchmarks.toml", plugins=PLUGIN)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Series", {"statistic": "correlations"}),
        ("Series", {"statistic": "deviations"}),
        ("LastView", {}),
        ("both", {}),
        ("Ridge", {"transform": "RegressOut"}),
        ("Ridge", {"transform": ["Deviations", "RegressOut"]}),
    ],
    ids=str,
)
def test_a_sound_model_learns_the_signal_and_can_be_restored(name, options):
    passed = {verdict.check for verdict in verify(name, **options).verdicts if verdict.status == "pass"}
    assert {"learns a planted signal", NO_LEAK, "predicts the same once saved and restored"} <= passed


@pytest.mark.parametrize(
    ("name", "options", "check", "advice"),
    [
        ("CropsToShortestInCall", {}, CONSISTENT, "a different prediction"),
        ("ScalesByCohortSeries", {}, NO_LEAK, "the cohort's mean"),
        ("WritesToSeries", {}, "fits and predicts", "read-only"),
        ("UndeclaredSeries", {}, "fits and predicts", "Declare Traits(timeseries=True)"),
        ("CentresLastViewInCall", {}, CONSISTENT, "among fewer subjects"),
        ("Ridge", {"transform": "RegressOutInApply"}, NO_LEAK, "in `estimate`, and not in `apply`"),
    ],
)
def test_a_faulty_model_fails_its_own_check_alone(name, options, check, advice):
    with pytest.raises(harness.VerificationError) as caught:
        verify(name, **options)
    assert [failure.check for failure in caught.value.verification.failures] == [check]
    assert advice in str(caught.value)


def test_the_name_of_a_table_with_each_stands_for_its_first_model():
    assert verify("atlases").summary.startswith('"atlases[aal]" passes')


def test_a_full_name_selects_one_model_of_each():
    with pytest.raises(harness.VerificationError, match=r'^"cleaned\[RegressOutInApply\]" fails 1 '):
        verify("cleaned[RegressOutInApply]")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mistyped", {}, "models.mistyped.timeout: expected a number"),
        ("atlases[all]", {}, '"atlases[aal]"'),
        ("Ridge", {"view": ["aal", "cc200"]}, "takes one view at a time"),
        ("Series", {"transform": "RegressOut"}, "reads time series"),
    ],
)
def test_a_table_that_cannot_run_is_refused(name, options, message):
    with pytest.raises(harness.InputError) as caught:
        verify(name, **options)
    assert message in str(caught.value)
