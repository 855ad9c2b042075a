"""One cohort, in every container and as every producer writes it."""

import gzip
import lzma
import os
import pickle
import shutil
import tracemalloc
from pathlib import Path

import h5py
import nibabel
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel import cifti2
from scipy.io import savemat

import harness
from harness import InputError, match_subjects


def save_v73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            if isinstance(values, list):
                cells = [np.array([[ord(letter)] for letter in text], "u2") for text in values]
                references = [file.create_dataset(f"#refs#/{name}{n}", data=cell).ref for n, cell in enumerate(cells)]
                file.create_dataset(name, data=[references], dtype=h5py.ref_dtype)
            else:
                file.create_dataset(name, data=values.T, compression="gzip", fletcher32=True)
    with Path(path).open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save_h5(path, values):
    with h5py.File(path, "w") as file:
        file["results/fc"] = values


def save_cifti(path, values, names, *, series):
    parcels = cifti2.ParcelsAxis.from_brain_models(
        [(name, cifti2.BrainModelAxis.from_surface([n], 99, "CortexLeft")) for n, name in enumerate(names)]
    )
    rows = cifti2.SeriesAxis(0, 0.72, len(values)) if series else parcels
    nibabel.Cifti2Image(values, (rows, parcels)).to_filename(path)


def triangle(truth, order, offset):
    cells = np.tril_indices(truth.regions, -offset) if order == "tril" else np.triu_indices(truth.regions, offset)
    return truth.matrices[:, *cells]


def fisher_z(matrices, diagonal):
    return np.where(np.eye(matrices.shape[-1], dtype=bool), diagonal, np.arctanh(matrices.clip(-0.999999, 0.999999)))


def conn(truth, cells):
    """Sources x targets x subjects, where the targets have one more region."""
    z = np.pad(fisher_z(truth.matrices, np.nan), ((0, 0), (0, 0), (0, 1))).transpose(1, 2, 0)
    return {"Z": z, "names": cells(truth.names), "names2": cells([*truth.names, "Grey Matter"]), "DOF": np.eye(2)}


def nilearn_vectors(truth, **options):
    from nilearn.connectome import sym_matrix_to_vec

    return sym_matrix_to_vec(truth.matrices, **options)


TRIL, TRIU, Z = {"edge_order": "tril"}, {"edge_order": "triu"}, {"scale": "fisher-z"}
STACKS = {
    "matrices.npy": (lambda p, t: np.save(p, t.matrices), {}),
    "subjects-last.npy": (lambda p, t: np.save(p, np.asfortranarray(t.matrices.T)), {}),
    "subjects-last-in-c-order.npy": (lambda p, t: np.save(p, np.ascontiguousarray(t.matrices.T)), {}),
    "subjects-first-in-fortran-order.npy": (lambda p, t: np.save(p, np.asfortranarray(t.edges, "f4")), TRIL),
    "tril.npy": (lambda p, t: np.save(p, t.edges.astype("f4")), TRIL),
    "big-endian-triu.npy": (lambda p, t: np.save(p, triangle(t, "triu", 1).astype(">f8")), TRIU),
    "triu-diagonal.npy": (lambda p, t: np.save(p, triangle(t, "triu", 0)), TRIU),
    "nilearn.npy": (lambda p, t: np.save(p, nilearn_vectors(t)), TRIL),
    "nilearn-no-diagonal.npy": (lambda p, t: np.save(p, nilearn_vectors(t, discard_diagonal=True)), TRIL),
    "inf-diagonal.npy": (lambda p, t: np.save(p, fisher_z(t.matrices, np.inf)), Z),
    "one.npz": (lambda p, t: np.savez_compressed(p, fc=t.matrices, ids=t.subjects, age=np.ones(9)), {}),
    "several.npz": (lambda p, t: np.savez(p, fc=t.matrices, other=-t.matrices), {"variable": "fc"}),
    "corr_mat.mat": (lambda p, t: savemat(p, {"corr_mat": t.matrices.T}, do_compression=True), {}),
    "feature_mat.mat": (lambda p, t: savemat(p, {"feature_mat": triangle(t, "triu", 1).T}), TRIU),
    "corr_mat-v73.mat": (lambda p, t: save_v73(p, corr_mat=t.matrices.T), {}),
    "subjects-first-v73.mat": (lambda p, t: save_v73(p, fc=t.matrices), {}),
    "feature_mat-v73.mat": (lambda p, t: save_v73(p, feature_mat=triangle(t, "triu", 1).T), TRIU),
    "conn.mat": (lambda p, t: savemat(p, conn(t, lambda names: np.array(names, object))), Z),
    "conn-v73.mat": (lambda p, t: save_v73(p, **conn(t, list)), Z),
    "nested.h5": (lambda p, t: save_h5(p, t.matrices), {}),
    "flat-matrices.txt": (lambda p, t: np.savetxt(p, t.matrices.reshape(len(t.series), -1)), {}),
    "labelled.csv": (lambda p, t: pd.DataFrame(t.edges, t.subjects).to_csv(p, index_label="subject"), TRIL),
}
MATRICES = {
    "npy": (lambda p, m, n: np.save(p, m), {}),
    "npz": (lambda p, m, n: np.savez(p, m), {}),
    "mat": (lambda p, m, n: savemat(p, {"fc": m}), {}),
    "v73.mat": (lambda p, m, n: save_v73(p, fc=m), {}),
    "h5": (lambda p, m, n: save_h5(p, m), {}),
    "pconn.nii": (lambda p, m, n: save_cifti(p, m, n, series=False), {}),
    "txt": (lambda p, m, n: np.savetxt(p, m), {}),
    "csv.gz": (lambda p, m, n: pd.DataFrame(m, n, n).to_csv(p), {}),
    "german.csv": (lambda p, m, n: pd.DataFrame(m, n, n).to_csv(p, sep=";", decimal=","), {}),
    "rows-reordered.csv": (lambda p, m, n: pd.DataFrame(m, n, n)[::-1].to_csv(p), {}),
    "xcpd.tsv": (lambda p, m, n: pd.DataFrame(m, n, n).to_csv(p, sep="\t", index_label="Node"), {}),
    "giga.tsv": (lambda p, m, n: pd.DataFrame(m).to_csv(p, sep="\t", index=False), {}),
    "halfpipe.tsv": (lambda p, m, n: np.savetxt(p, m, "%.10f", "\t"), {}),
    "nan-diagonal.txt": (lambda p, m, n: np.savetxt(p, fisher_z(m, np.nan)), Z),
    "inf-diagonal.txt": (lambda p, m, n: np.savetxt(p, fisher_z(m, np.inf)), Z),
    "column.txt": (lambda p, m, n: np.savetxt(p, m[np.triu_indices(len(m), 1)]), TRIU),
    "row.txt": (lambda p, m, n: np.savetxt(p, m[np.tril_indices(len(m))][None]), TRIL),
    "vector.npy": (lambda p, m, n: np.save(p, m[np.tril_indices(len(m), -1)]), TRIL),
}
SERIES = {
    "series.npy": lambda p, s, n: np.save(p, s),
    "transposed.npy": lambda p, s, n: np.save(p, s.T),
    "transposed.csv": lambda p, s, n: pd.DataFrame(s.T, n).to_csv(p),
    "series.mat": lambda p, s, n: savemat(p, {"ts": s}),
    "series-v73.mat": lambda p, s, n: save_v73(p, ts=s),
    "series.h5": lambda p, s, n: save_h5(p, s),
    "ptseries.nii": lambda p, s, n: save_cifti(p, s, n, series=True),
    "cpac.1D": lambda p, s, n: np.savetxt(p, s, delimiter="\t", header="\t#".join(n), comments="#"),
    "series.tsv.gz": lambda p, s, n: pd.DataFrame(s, columns=n).to_csv(p, sep="\t", index=False),
}
UNLABELLED = {form: {"time_axis": "rows"} for form in SERIES if form.endswith((".npy", ".mat", ".h5"))}
UNLABELLED["transposed.npy"] = {"time_axis": "columns"}
FORMATS = [*STACKS, *MATRICES, *SERIES]


def write(form, truth, folder="fc"):
    """The options that read the cohort back."""
    shutil.rmtree(folder, ignore_errors=True)
    Path(folder).mkdir()
    if form in STACKS:
        save, options = STACKS[form]
        save(f"{folder}/{form}", truth)
        Path(folder, "subjects").write_text("\n".join(truth.subjects))
        return {"connectomes": f"{folder}/{form}", "subjects": f"{folder}/subjects", **options}
    save, options = MATRICES.get(form) or (SERIES[form], UNLABELLED.get(form, {}))
    for subject, values in zip(truth.subjects, truth.series if form in SERIES else truth.matrices, strict=True):
        save(f"{folder}/sub-{subject:0>4}.{form}", values, truth.names)
    return {"timeseries" if form in SERIES else "connectomes": f"{folder}/sub-{{subject}}.{form}", **options}


def assert_holds(cohort, truth, tolerance=1e-6):
    assert len(cohort.subjects) == len(truth.subjects)
    assert cohort.edges.dtype == np.float32
    np.testing.assert_allclose(
        cohort.edges[match_subjects(truth.subjects, cohort.subjects)], truth.edges, atol=tolerance
    )


@pytest.mark.parametrize("form", FORMATS)
@settings(max_examples=4)
@given(subjects=st.sampled_from([5, 2, 11]), regions=st.sampled_from([7, 4, 9, 8]), seed=st.integers(0, 99))
def test_any_cohort_survives_a_round_trip(load, simulate, form, subjects, regions, seed):
    truth = simulate(subjects, regions, seed)
    assert_holds(load(**write(form, truth)), truth)


@pytest.mark.parametrize("form", FORMATS)
def test_a_cut_off_file_is_named_and_never_misread(load, simulate, form, thorough):
    truth = simulate(5)
    options = write(form, truth)
    path = min(Path("fc").glob(f"*{form}"))
    whole = path.read_bytes()
    for share in np.linspace(0, 0.8, 60) if thorough else (0, 0.01, 0.45, 0.8):
        # A time series cut at the end of a row, or within its last number, is a valid shorter one.
        kept = whole[: int(share * len(whole))]
        path.write_bytes(kept.rpartition(b"\t")[0] if form == "cpac.1D" else kept)
        with pytest.raises(InputError, match=path.name):
            load(**options)


@pytest.mark.parametrize("form", ["matrices.npy", "one.npz", "corr_mat.mat", "corr_mat-v73.mat", "pconn.nii", "csv.gz"])
@settings(max_examples=12)
@given(place=st.floats(0, 1, exclude_max=True), damage=st.binary(min_size=1, max_size=4))
def test_damage_never_gives_a_traceback(load, simulate, form, place, damage):
    truth = simulate(3)
    options = write(form, truth)
    path = min(Path("fc").glob(f"*{form}"))
    with path.open("r+b") as stream:
        stream.seek(int(place * path.stat().st_size))
        stream.write(damage)
    try:
        cohort = load(**options)
    except InputError as error:
        assert path.name in str(error)
    else:
        assert_holds(cohort, truth, 1e-4)  # A change within the tolerance for symmetry passes for rounding.


@pytest.mark.parametrize("tag", [0, 14, 19, 255])
def test_a_damaged_type_tag_does_not_crash_the_matlab_reader(load, tag):
    savemat("1.mat", {"fc": np.eye(4), "notes": {"cells": np.array(["a", np.eye(2) * 1j], object), "none": []}})
    assert load(connectomes="{subject}.mat").edges.shape == (1, 6)
    content = bytearray(Path("1.mat").read_bytes())
    content[content.index(b"fc") + 4] = tag
    Path("1.mat").write_bytes(content)
    with pytest.raises(InputError, match=r"1\.mat is damaged"):
        load(connectomes="{subject}.mat")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize("name", ["fc.npy", "fc.npz", "fc.pkl", "renamed.npy"])
def test_nothing_is_unpickled(load, name):
    Path("subjects").write_text("1")
    if save := {"fc.npy": np.save, "fc.npz": np.savez}.get(name):
        save(name, np.array([[Trap()]]))
    else:
        Path(name).write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match=name):
        load(connectomes=name, subjects="subjects")
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("name", ["fc.rda", "fc.pt", "fc.nii.gz", "fc"])
def test_another_kind_of_file_is_told_the_kinds_that_are_read(load, name):
    Path("subjects").write_text("1")
    Path(name).write_bytes((gzip if name.endswith(".gz") else lzma).compress(b"RDX3\0\x80" * 9))
    with pytest.raises(InputError, match=r"kind of file that is not read.*\.npy.*\.csv") as error:
        load(connectomes=name, subjects="subjects")
    assert "encoding" not in str(error.value)


def test_text_is_read_under_any_ending(load, truth):
    np.savetxt("1.netcc", truth.matrices[0])
    np.testing.assert_allclose(load(connectomes="{subject}.netcc").edges, truth.edges[:1], atol=1e-6)


@pytest.mark.parametrize("key", ["subjects", "regions"])
@pytest.mark.parametrize("form", ["corr_mat.mat", "one.npz", "nested.h5"])
def test_a_file_of_arrays_in_place_of_a_list_asks_for_text(load, truth, form, key):
    options = write(form, truth)
    with pytest.raises(InputError, match=f"{key}: .* Write a text file"):
        load(**options | {key: options["connectomes"]})


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("save", [np.save, lambda p, v: savemat(p, {"fc": v}), lambda p, v: save_v73(p, fc=v), save_h5])
def test_subject_axis_settles_a_square_stack_as_it_was_saved(load, simulate, save, last):
    truth, name = simulate(10, 5), {np.save: "fc.npy", save_h5: "fc.h5"}.get(save, "fc.mat")
    save(name, truth.edges.T if last else truth.edges)
    Path("subjects").write_text("\n".join(truth.subjects))
    options = {"connectomes": name, "subjects": "subjects", "edge_order": "tril"}
    with pytest.raises(InputError, match=r'subject_axis: .* "first" or "last"'):
        load(**options)
    assert_holds(load(**options, subject_axis="last" if last else "first"), truth)


def test_several_arrays_are_listed(load, truth):
    options = write("several.npz", truth)
    with pytest.raises(InputError, match=r'variable: .* "fc", "other"'):
        load(**options | {"variable": None})
    with pytest.raises(InputError, match='Did you mean "other"'):
        load(**options | {"variable": "others"})


@pytest.mark.parametrize("form", ["corr_mat-v73.mat", "subjects-first-v73.mat"])
def test_a_v73_stack_loads_in_under_twice_its_edges(load, form, monkeypatch):
    monkeypatch.setattr("harness_plugins.datasets.reading.stacks._BLOCK_VALUES", 20_000)
    matrices = np.broadcast_to(np.eye(80), (400, 80, 80))
    save_v73("fc.mat", fc=matrices.T if form.startswith("corr") else matrices)
    np.savetxt("subjects", np.arange(400))
    load(connectomes="fc.mat", subjects="subjects")
    shutil.rmtree("cache")
    tracemalloc.start()
    edges = load(connectomes="fc.mat", subjects="subjects").edges
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.7 * edges.nbytes


def test_every_format_and_table_gives_the_same_predictions(load, simulate):
    truth = simulate(24)
    table = pd.DataFrame({"id": truth.subjects, "score": truth.edges[:, :3].sum(axis=1)})
    table.to_csv("plain.csv", index=False)
    table[::-1].to_csv("german.csv", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    table.astype({"id": float}).to_excel("book.xlsx", startrow=2)
    table.assign(id="sub-00" + table.id).to_parquet("table.parquet")
    table.to_csv("tabs.tsv.gz", sep="\t", index=False)
    header, *rows = Path("plain.csv").read_text().splitlines()
    Path("typed.csv").write_text("\n".join(["Scores,", "", header.replace(",", " , "), *rows[:5], ",", "", *rows[5:]]))
    tables = ["plain.csv", "german.csv", "book.xlsx", "table.parquet", "tabs.tsv.gz", "typed.csv"]
    lines = ["[models.krr]"]
    for n, form in enumerate(FORMATS):
        options = write(form, truth, f"fc{n}") | {"plugin": "files", "phenotypes": tables[n % 6], "id": "id"}
        lines += [f"[datasets.d{n}]", *(f'{key} = "{value}"' for key, value in options.items())]
        lines += [f"[benchmarks.b{n}]", f'dataset = "d{n}"', 'targets = ["score"]', "split = { test = 8 }"]
    Path("benchmarks.toml").write_text("\n".join(lines))
    harness.bench("benchmarks.toml")
    predictions = pd.read_parquet("results/subjects/predictions.parquet")
    predictions["subject"] = predictions.subject.map(harness.subject_key)
    by_format = predictions.pivot(index="subject", columns="benchmark", values="predicted").to_numpy()
    assert by_format.shape == (8, len(FORMATS))
    assert np.ptp(by_format, axis=1).max() < 1e-5 < by_format.std()
