import shutil
from pathlib import Path

import pytest


def test_krr_reaches_the_known_scores_on_abide(study, abide_table):
    study.file.write_text(abide_table + '[models.krr]\n[benchmarks.b]\ntargets = ["AGE_AT_SCAN", "FIQ", "DX_GROUP"]')
    scores = study.bench().scores.set_index(["target", "metric"])
    assert scores.loc[("AGE_AT_SCAN", "r"), "subjects"] == 871
    for place, expected in {("AGE_AT_SCAN", "r"): 0.73, ("FIQ", "r"): 0.2, ("DX_GROUP", "auc"): 0.74}.items():
        assert scores.loc[place, "value"] == pytest.approx(expected, abs=0.03)


def test_abides_undeclared_sentinel_is_refused(study, abide_table):
    study.file.write_text(
        abide_table.replace("missing = [-9999]", "") + '[models.krr]\n[benchmarks.b]\ntargets = "FIQ"'
    )
    assert "missing = [-9999], or valid = [-9999]" in study.refusal()


@pytest.mark.parametrize("name", ["abide-study.toml"])
def test_the_examples_have_no_faults(study, data, monkeypatch, name):
    monkeypatch.setenv("ABIDE_DIR", str(data / "abide"))
    shutil.copy(Path(__file__).parents[2] / "examples" / name, study.file)
    assert "No faults" in study.command("check").stdout
