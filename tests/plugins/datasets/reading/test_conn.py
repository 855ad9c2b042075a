from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from harness import InputError

PATTERN = "resultsROI_Subject{subject}_Condition001.mat"


def save(name, matrices, names):
    z = np.arctanh(np.where(np.eye(len(names)), np.nan, matrices)).T
    savemat(name, {"Z": z, "names": np.array(names, object), "names2": np.array(names, object)})


def test_a_files_number_is_a_position_among_the_subjects(load, truth):
    for number, matrix in enumerate(truth.matrices[:3], 1):
        save(PATTERN.format(subject=f"{number:03}"), matrix, truth.names)
    with pytest.raises(InputError, match="subjects: CONN numbers its files by position, up to 003"):
        load(connectomes=PATTERN)
    Path("subjects.txt").write_text("sub-01\nsub-03\nsub-02\n")
    cohort = load(connectomes=PATTERN, subjects="subjects.txt", scale="fisher-z")
    assert cohort.subjects == ["sub-01", "sub-03", "sub-02"]
    np.testing.assert_allclose(cohort.edges, truth.edges[:3], atol=1e-6)


def test_a_region_of_zeros_has_no_signal(load, truth):
    matrices = truth.matrices
    matrices[1, 2] = matrices[1, :, 2] = 0
    save("resultsROI_Condition001.mat", matrices, truth.names)
    Path("subjects.txt").write_text("\n".join(truth.subjects))
    edges = load(connectomes="resultsROI_Condition001.mat", subjects="subjects.txt").edges
    np.testing.assert_array_equal(np.isnan(edges), matrices[:, *np.tril_indices(7, -1)] == 0)
