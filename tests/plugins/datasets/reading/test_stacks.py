from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness_plugins.datasets.reading import stacks


@pytest.fixture
def stack(load):
    def stack(values, count=None, **options):
        np.save("fc.npy", values)
        np.savetxt("subjects.txt", np.arange(count or len(values)), "%d")
        return load(connectomes="fc.npy", subjects="subjects.txt", **options)

    return stack


def test_edges_in_our_own_order_are_mapped_and_not_copied(stack, truth):
    assert Path(stack(truth.edges.astype("f4", "C"), edge_order="tril").edges.filename).name == "fc.npy"
    assert not Path("cache").exists()


def test_edge_order_has_no_default(stack, truth):
    with pytest.raises(InputError, match="edge_order: required"):
        stack(truth.edges)


def test_a_diagonal_in_the_other_order_betrays_a_wrong_edge_order(stack, truth):
    with pytest.raises(InputError, match='Write edge_order = "tril"'):
        stack(truth.matrices[:, *np.tril_indices(7)], edge_order="triu")


def test_regions_settles_whether_the_diagonal_is_there(stack):
    vectors = np.random.default_rng(0).normal(size=(3, 1485))
    assert stack(vectors, edge_order="tril").edges.shape == (3, 1485)
    rows, columns = np.tril_indices(54)
    np.testing.assert_allclose(stack(vectors, edge_order="tril", regions=54).edges, vectors[:, rows != columns], 1e-6)
    with pytest.raises(InputError, match="regions: it says 53, but 1,485 values are the edges of 55"):
        stack(vectors, edge_order="tril", regions=53)


def test_symmetry_tells_the_subject_axis_of_a_cube(stack, simulate):
    truth = simulate(7, 7)
    for values in truth.matrices, truth.matrices.T:
        np.testing.assert_allclose(stack(values).edges, truth.edges, atol=1e-6)


@pytest.mark.parametrize("shape", [(6, 6), (6, 6, 6)])
def test_a_subject_axis_that_cannot_be_told_is_refused(stack, shape):
    with pytest.raises(InputError, match="which axis holds the subjects"):
        stack(np.ones(shape), edge_order="tril")


def test_a_subject_axis_that_contradicts_the_shape_is_refused(stack, truth):
    with pytest.raises(InputError, match=r"subject_axis: .* Remove it"):
        stack(truth.matrices, subject_axis="last")


@pytest.mark.parametrize("empty", [0, np.nan])
@pytest.mark.parametrize("regions", [7, 12])
@pytest.mark.parametrize("form", ["first", "last", "flat"])
def test_a_triangle_that_is_empty_in_every_subject_stands_for_the_other(stack, simulate, empty, regions, form):
    truth = simulate(12, regions)
    matrices = np.where(np.tri(regions), empty, truth.matrices)
    cohort = stack({"first": matrices, "last": matrices.T, "flat": matrices.reshape(12, -1)}[form], 12)
    np.testing.assert_allclose(cohort.edges, truth.edges, atol=1e-6)
    assert "One triangle of every matrix was empty" in cohort.how_read[-1]


def test_a_triangle_that_is_empty_in_one_subject_is_refused(stack, truth):
    matrices = truth.matrices
    matrices[3] = np.triu(matrices[3])
    with pytest.raises(InputError, match="subject 3: one triangle is empty"):
        stack(matrices)


@pytest.mark.parametrize("region", [0, 3])
def test_a_region_of_zeros_does_not_hide_the_diagonal(stack, truth, region):
    matrices = truth.matrices
    matrices[:, region] = matrices[:, :, region] = 0
    cohort = stack(matrices[:, *np.tril_indices(7)], edge_order="tril")
    np.testing.assert_allclose(cohort.edges, matrices[:, *np.tril_indices(7, -1)], atol=1e-6)


def test_sparse_vectors_that_may_hold_a_diagonal_of_zeros_need_regions(stack, truth):
    matrices = truth.matrices * np.eye(7, k=1)
    vectors = matrices[:, *np.triu_indices(7)]
    with pytest.raises(InputError, match=r"regions: .* Write 7 if it is there"):
        stack(vectors, edge_order="triu")
    np.testing.assert_allclose(stack(vectors, edge_order="triu", regions=7).edges.sum(1), vectors.sum(1), 1e-5)


def test_a_name_for_the_background_does_not_turn_the_diagonal_into_a_region(stack, truth):
    Path("names.txt").write_text("\n".join(["Background", *truth.names]))
    for values in truth.matrices, truth.edges, truth.matrices[:, *np.tril_indices(7)]:
        with pytest.raises(InputError, match='regions: it names 8 regions, starting with "Background"'):
            stack(values, edge_order="tril", regions="names.txt")


def test_a_list_of_the_wrong_length_is_refused(stack, truth):
    with pytest.raises(InputError, match=r"subjects: it lists 11 subjects, and fc\.npy holds 12"):
        stack(truth.matrices, 11)


def test_a_subject_listed_twice_is_refused(load, truth):
    np.save("fc.npy", truth.matrices[:3])
    Path("subjects.txt").write_text("1\n2\nsub-1\n")
    with pytest.raises(InputError, match='lists "1" more than once'):
        load(connectomes="fc.npy", subjects="subjects.txt")


def test_a_list_that_contradicts_the_files_own_labels_is_refused(load, truth):
    pd.DataFrame(truth.edges, truth.subjects).to_csv("fc.csv", header=False)
    Path("subjects.txt").write_text("\n".join(sorted(truth.subjects)))
    with pytest.raises(InputError, match="order differs from the labels"):
        load(connectomes="fc.csv", subjects="subjects.txt", edge_order="tril")


@pytest.mark.parametrize("other", [0.0, np.nan, np.inf])
def test_asymmetric_subjects_are_named(stack, truth, other):
    matrices = truth.matrices
    matrices[[2, 9], 1, 4] = other
    with pytest.raises(InputError, match=r"(?s)subject 2: .* not symmetric: row 5, column 2.*subject 9"):
        stack(matrices)


def test_inf_off_the_diagonal_is_not_hidden_by_fisher_z(stack, truth):
    edges = truth.edges
    edges[3, 4] = np.inf
    assert np.argwhere(np.isinf(stack(edges, edge_order="tril", scale="fisher-z").edges)).tolist() == [[3, 4]]


def test_values_need_not_be_correlations(stack, truth):
    np.testing.assert_allclose(stack(truth.matrices * 40).edges, truth.edges * 40, 1e-6)


def test_too_many_regions_are_refused_from_the_header(load):
    np.lib.format.open_memmap("fc.npy", "w+", "i1", (2, 2001, 2001))
    Path("subjects.txt").write_text("1\n2\n")
    with pytest.raises(InputError, match="2,001 regions, and the limit is 2,000"):
        load(connectomes="fc.npy", subjects="subjects.txt")


def test_the_cbig_example_is_read_as_it_lies(load, data):
    from scipy.io import loadmat

    example = data / "cbig-example" / "example"
    cohort = load(
        "age-2.0",
        "motion",
        connectomes=f"{example}_fc.mat",
        subjects=f"{example}_subject_list.txt",
        phenotypes=f"{example}_beh.csv",
        motion=f"{example}_FD.txt",
        id="eid",
    )
    np.testing.assert_allclose(cohort.edges.T, loadmat(f"{example}_fc.mat")["corr_mat"][np.tril_indices(40, -1)], 1e-6)
    assert cohort.phenotypes.loc["3"].tolist() == [60, 0.15]


@given(
    chunks=st.tuples(st.integers(1, 7), st.integers(1, 7), st.integers(1, 7)),
    block=st.sampled_from([49, 200, 10_000]),
    last=st.booleans(),
    dtype=st.sampled_from(["<f8", ">f4"]),
    shuffle=st.booleans(),
)
def test_chunks_of_any_shape_give_the_same_edges(load, truth, monkeypatch, chunks, block, last, dtype, shuffle):
    monkeypatch.setattr(stacks, "_BLOCK_VALUES", block)
    with h5py.File("fc.h5", "w") as file:
        values = truth.matrices.T if last else truth.matrices
        file.create_dataset("fc", data=values.astype(dtype), chunks=chunks, compression="gzip", shuffle=shuffle)
    Path("subjects.txt").write_text("\n".join(truth.subjects))
    np.testing.assert_allclose(load(connectomes="fc.h5", subjects="subjects.txt").edges, truth.edges, atol=1e-6)


def test_a_chunk_that_was_never_written_is_missing_and_a_damaged_one_is_refused(load, truth):
    Path("subjects.txt").write_text("\n".join(truth.subjects))
    with h5py.File("fc.h5", "w") as file:
        stack = file.create_dataset("fc", (12, 7, 7), "f8", chunks=(1, 7, 7), compression="gzip", fillvalue=np.nan)
        stack[:11] = truth.matrices[:11]
    assert np.isnan(load(connectomes="fc.h5", subjects="subjects.txt").edges).all(axis=1).tolist() == [0] * 11 + [1]
    with h5py.File("fc.h5", "r+") as file:
        file["fc"].id.write_direct_chunk((11, 0, 0), file["fc"].id.read_direct_chunk((0, 0, 0))[1][:-1] + b"?")
    with pytest.raises(InputError, match=r"fc\.h5 is damaged"):
        load(connectomes="fc.h5", subjects="subjects.txt")


@pytest.mark.parametrize("kind", ["covariance", "precision", "tangent"])
def test_nilearns_other_kinds_are_not_read_with_their_diagonal_as_edges(stack, simulate, kind):
    connectome = pytest.importorskip("nilearn.connectome")
    series = simulate(12, 10, time=80).series
    vectors = connectome.ConnectivityMeasure(kind=kind, vectorize=True, standardize=False).fit_transform(series)
    with pytest.raises(InputError, match=r"regions: fc\.npy may hold .* Write 10 if it is there"):
        stack(vectors, edge_order="tril")
    matrices = connectome.ConnectivityMeasure(kind=kind, standardize=False).fit_transform(series)
    found = stack(vectors, edge_order="tril", regions=10).edges
    np.testing.assert_allclose(found, matrices[:, *np.tril_indices(10, -1)], atol=1e-6)


@pytest.mark.parametrize("regions", [8, 11, 40])
def test_correlations_that_are_all_alike_are_not_taken_for_covariances(stack, simulate, regions):
    edges = simulate(12, regions, time=2_000).edges
    for values in edges, 10 * np.arctanh(edges):
        np.testing.assert_allclose(stack(values, edge_order="tril").edges, values, 1e-6)
