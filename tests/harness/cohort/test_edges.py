"""A stack that is mapped from the user's file can change under us."""

import numpy as np
import pytest

import harness
from harness.cohort.edges import CleanEdges
from harness.cohort.view_files import ViewFiles

SCORE = '[models.krr]\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 3'


@pytest.mark.parametrize("change", ["rewritten", "cut short"])
def test_a_stack_that_changes_after_it_was_checked_is_an_error_and_poisons_no_cache(study, monkeypatch, change):
    file, mapped = study.folder / "cohort.npy", ViewFiles.mapped

    def after_a_change(*arguments, **keywords):
        np.save(file, study.edges[::-1]) if change == "rewritten" else file.write_bytes(b"")
        return mapped(*arguments, **keywords)

    with monkeypatch.context() as patched, pytest.raises(harness.InputError, match=r"cohort\.npy changed while"):
        patched.setattr(ViewFiles, "mapped", after_a_change)
        study.write(SCORE).bench()
    study.save()
    assert study.bench().scores.equals(study.bench(fresh=True).scores)


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a[3:], np.asfortranarray])
@pytest.mark.parametrize("kind", ["<f4", ">f8"])
def test_any_rows_of_a_mapped_array_are_read_as_numpy_reads_them(tmp_path, view, kind):
    np.save(tmp_path / "edges.npy", np.random.default_rng(0).normal(size=(20, 6)).astype(kind))
    mapped, rows = view(np.load(tmp_path / "edges.npy", mmap_mode="r")), np.array([5, 6, 7, 0, 16, 15])
    [chunk] = CleanEdges(mapped, rows, np.ones(4, bool)).chunks()
    np.testing.assert_array_equal(chunk, mapped[rows].astype("f4"))
