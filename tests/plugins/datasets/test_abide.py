from pathlib import Path

import numpy as np
import pytest

from harness import InputError, match_subjects
from harness_plugins.datasets.abide import Abide


def test_the_published_files_give_the_reference_edges(load, data):
    cohort = load("FIQ", "HANDEDNESS_CATEGORY", "SITE_ID", plugin=Abide, root=data / "abide")
    rows = match_subjects(cohort.subjects, (data / "abide/subjects.txt").read_text().split())
    assert len(rows) == 30
    assert np.isnan(cohort.edges).any()
    np.testing.assert_allclose(cohort.edges, np.load(data / "abide/edges.npy")[rows], atol=1e-5, rtol=0)
    assert cohort.phenotypes.FIQ.min() == 41
    assert -9999 not in set(cohort.phenotypes.HANDEDNESS_CATEGORY)
    assert cohort.phenotypes.SITE_ID["50003"] == "PITT"


def test_several_strategies_are_listed_until_one_is_chosen(load, truth):
    for strategy, series in zip(("filt_global", "nofilt_noglobal"), truth.series, strict=False):
        (folder := Path("ABIDE_pcp/cpac", strategy)).mkdir(parents=True)
        np.savetxt(folder / "UM_1_0050272_rois_aal.1D", series, header=" #".join(truth.names), comments="#")
    Path("ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv").write_text(",SUB_ID,FIQ\n0,50272,-9999\n")
    with pytest.raises(InputError, match=r'strategy: .*"filt_global", "nofilt_noglobal"'):
        load(plugin=Abide, root=".")
    cohort = load("FIQ", plugin=Abide, root="ABIDE_pcp", strategy="nofilt_noglobal", atlas="rois_aal")
    np.testing.assert_allclose(cohort.edges, truth.edges[1:2], atol=1e-6)
    assert cohort.subjects == ["50272"]
    assert cohort.phenotypes.FIQ.isna().all()


def test_a_folder_for_each_subject_is_no_strategy(load, truth):
    for subject, series in zip((50272, 50273), truth.series, strict=False):
        (folder := Path(f"my_pipeline/filt_global/{subject}")).mkdir(parents=True)
        np.savetxt(folder / f"UM_1_00{subject}_rois_ho.1D", series)
    Path("Phenotypic_V1_0b_preprocessed1.csv").write_text("SUB_ID\n50272\n")
    cohort = load(plugin=Abide, root=".")
    np.testing.assert_allclose(cohort.edges, truth.edges[:2], atol=1e-6)
    assert cohort.how_read[-2:] == (
        "Preprocessing included band-pass filtering and global signal regression.",
        "The regions were those of the Harvard-Oxford atlas.",
    )
    assert "my_pipeline" not in " ".join(cohort.how_read)
