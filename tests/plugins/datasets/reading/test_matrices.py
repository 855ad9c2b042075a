"""Connectomes give the right edges or a refusal, however they are packed, stacked and labelled."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError

PACKINGS = {
    "matrix": (lambda matrix: matrix, None),
    "upper": (lambda matrix: np.triu(matrix, 1), None),
    "lower": (lambda matrix: np.where(np.tri(len(matrix)), matrix, np.nan), None),
    "flat": (np.ravel, None),
    "tril": (lambda matrix: matrix[np.tril_indices(len(matrix), -1)], "tril"),
    "triu": (lambda matrix: matrix[np.triu_indices(len(matrix), 1)], "triu"),
    "tril with diagonal": (lambda matrix: matrix[np.tril_indices(len(matrix))], "tril"),
    "triu with diagonal": (lambda matrix: matrix[np.triu_indices(len(matrix))], "triu"),
}


@settings(max_examples=200)
@given(
    subjects=st.sampled_from([3, 5, 6, 10, 15]),
    regions=st.integers(4, 9),
    packing=st.sampled_from(list(PACKINGS)),
    subject_axis=st.sampled_from(["first", "last", None]),
    zero_region=st.sampled_from([None, 0, 2]),
)
def test_any_cohort_is_read_rightly_or_refused_with_a_key_that_settles_it(
    load, simulate, subjects, regions, packing, subject_axis, zero_region
):
    matrices, (pack, order) = simulate(subjects, regions).matrices, PACKINGS[packing]
    if zero_region is not None:
        matrices[::2, zero_region] = matrices[::2, :, zero_region] = 0
    arrays = np.array(list(map(pack, matrices)))
    shutil.rmtree("fc", ignore_errors=True)
    Path("fc").mkdir()
    np.savetxt("subjects", np.arange(subjects), "%d")
    if subject_axis:
        np.save("fc/all.npy", arrays if subject_axis == "first" else np.moveaxis(arrays, 0, -1))
    for subject, array in enumerate(() if subject_axis else arrays):
        np.save(f"fc/{subject}.npy", array)
    options = {"connectomes": "fc/all.npy" if subject_axis else "fc/{subject}.npy", "subjects": "subjects"}
    true = {"edge_order": order, "regions": regions, "subject_axis": subject_axis}
    while True:
        try:
            edges = load(**options).edges
            break
        except InputError as error:
            key = error.faults[0].key
            assert key in true.keys() - options.keys(), error
            options[key] = true[key]
    np.testing.assert_allclose(edges, matrices[:, *np.tril_indices(regions, -1)], atol=1e-6)


@given(orders=st.lists(st.permutations(range(7)), min_size=4, max_size=4))
def test_labelled_runs_in_any_order_give_each_named_pair_its_mean(load, truth, orders):
    for number, order in enumerate(orders):
        table = pd.DataFrame(truth.matrices[number], truth.names, truth.names)
        table.iloc[order, order].to_csv(f"{number % 2}_run-{number}.csv")
    cohort = load(connectomes="{subject}_*.csv")
    order = list(map(truth.names.index, cohort.regions))
    z = np.arctanh(truth.matrices[:4, order][:, :, order][:, *np.tril_indices(7, -1)])
    np.testing.assert_allclose(cohort.edges, np.tanh((z[:2] + z[2:]) / 2), atol=1e-6)
