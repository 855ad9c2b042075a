import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.inputs.abide import PHENOTYPES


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


def test_the_studys_file_has_no_faults(study, data, monkeypatch):
    """With ABIDE's own table, and simulated time series for every fourth subject."""
    (folder := study.folder / "ABIDE_pcp" / "cpac" / "filt_noglobal").mkdir(parents=True)
    shutil.copy(data / "abide" / PHENOTYPES, study.folder / PHENOTYPES)
    generator = np.random.default_rng(0)
    for subject in (data / "abide" / "subjects.txt").read_text().split()[::4]:
        series = generator.standard_normal((80, 12))
        np.savetxt(folder / f"Site_00{subject}_rois_ho.1D", series, "%.4f", "\t")
    monkeypatch.setenv("ABIDE_DIR", str(study.folder))
    shutil.copy(Path(__file__).parents[2] / "examples" / "abide-study.toml", study.file)
    done = study.command("check")
    assert "No faults" in done.stdout, done.output
