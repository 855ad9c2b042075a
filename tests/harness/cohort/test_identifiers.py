"""One subject, spelt in several ways by several files."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import harness

SCORE = 'targets = "score"\n'


@pytest.fixture
def study(study):
    """Its connectomes are named 007000 and so on, and its phenotypes 7000."""
    study.table["id"] = np.arange(7000, 7120)
    study.save()
    (study.folder / "cohort.txt").write_text("\n".join(f"00{number}" for number in study.table["id"]))
    return study


def _append(file, *lines):
    file.write_text("\n".join([file.read_text().rstrip(), *lines]))


def test_a_subject_who_is_listed_in_several_spellings_is_excluded(study):
    (study.folder / "out.txt").write_text("7004\n7004.0\nsub-07004\n7005\n")
    assert study.benchmark(SCORE + 'exclude = "out.txt"').sample.dropped == {"excluded": 2}


def test_an_exclusion_list_that_names_nobody_is_refused(study):
    (study.folder / "out.txt").write_text("S7004\n")
    with pytest.raises(harness.InputError, match=r'out\.txt lists "S7004", and nobody'):
        study.benchmark(SCORE + 'exclude = "out.txt"')


def test_lists_and_splits_may_be_workbooks_or_in_the_datasets_encoding(study):
    pd.DataFrame({"Subject": [7004]}).to_excel(study.folder / "out.xlsx")
    (study.folder / "out.csv").write_text("subject,reason\n7005,trop agité", "cp1252")
    parts = study.table["part"].str.title() + " set"
    folds = pd.DataFrame({"Subject": study.table["id"], "Fold": parts, "noté": 1})
    folds.to_csv(study.folder / "folds.csv", encoding="cp1252")
    keys = SCORE + 'exclude = ["out.xlsx", "out.csv"]\nsplit.file = "folds.csv"'
    plan = study.benchmark(keys, dataset='encoding = "cp1252"')
    assert (plan.sample.dropped, plan.folds.design, plan.folds.all[0].test.sum()) == ({"excluded": 2}, "holdout", 24)


@pytest.mark.parametrize("spelling", ["7003.0", "07003"])
def test_two_rows_of_a_split_count_once_if_they_agree(study, spelling):
    study.table.rename(columns={"id": "subject"})[["subject", "fold"]].to_csv(
        file := study.folder / "f.csv", index=False
    )
    _append(file, f"{spelling},1")
    assert len(study.benchmark(SCORE + 'split.file = "f.csv"').sample) == 120
    file.write_text(file.read_text()[:-1] + "2")
    assert "7003" in study.refusal()


def test_a_stray_word_among_fold_numbers_is_refused(study):
    study.table["fold"] = ["2?", *study.table["fold"][1:]]
    study.save()
    with pytest.raises(harness.InputError, match=r'numbers, but for "2\?"'):
        study.benchmark(SCORE + 'split.column = "fold"')


@pytest.mark.parametrize(("spelling", "message"), [("7003.0", "disagree"), ("07003", "any of several rows")])
def test_two_rows_of_phenotypes_that_could_be_one_subject_are_refused(study, spelling, message):
    study.table[["id", "score"]].to_csv(file := study.folder / "cohort.csv", index=False)
    _append(file, f"{spelling},1.5")
    with pytest.raises(harness.InputError, match=message):
        study.benchmark(SCORE)


def test_a_parquet_index_of_consecutive_numbers_identifies_subjects(study):
    study.table.drop(columns="id").set_axis(pd.RangeIndex(7000, 7120, name="id")).to_parquet(study.folder / "p.parquet")
    study.write("[models.mean]\n[benchmarks.b]\n" + SCORE)
    study.file.write_text(study.file.read_text().replace("cohort.csv", "p.parquet"))
    np.testing.assert_allclose(study.plan().benchmarks[0].sample.values[:, 0], study.table["score"])


@pytest.mark.parametrize("suffix", ["npz", "mat", "h5"])
def test_a_stack_whose_own_identifiers_are_in_another_order_is_refused(study, suffix):
    def save(order):
        arrays, file = {"fc": study.edges, "subject_ids": study.table["id"].to_numpy()[order]}, study.folder / name
        if suffix == "h5":
            with h5py.File(file, "w") as archive:
                archive.update(arrays)
        else:
            np.savez(file, **arrays) if suffix == "npz" else savemat(file, arrays)

    name = f"stack.{suffix}"
    study.write("[models.mean]\n[benchmarks.b]\n" + SCORE)
    study.file.write_text(study.file.read_text().replace("cohort.npy", name))
    save(slice(None))
    assert len(study.plan().benchmarks[0].sample) == 120
    save(slice(None, None, -1))
    assert "its order differs" in study.refusal()


def test_each_visits_rows_and_the_exclusions_may_spell_a_person_their_own_way(study):
    rows = [(f"sub-{n:03}" if visit == 1 else n, visit, n + visit) for visit in (1, 2) for n in range(1, 21)]
    pd.DataFrame(rows, columns=["id", "visit", "score"]).to_csv(study.folder / "visits.csv")
    for number in range(40):
        np.save(study.folder / f"sub-{number % 20 + 1:03}_ses-0{number // 20 + 1}.npy", study.edges[number])
    (study.folder / "out.txt").write_text("4_ses-1\n5")
    study.file.write_text("""
        models.mean = {}
        benchmarks.b = { targets = "score", exclude = "out.txt" }
        [datasets.files]
        connectomes = "sub-{subject}_ses-{session}.npy"
        edge_order = "tril"
        phenotypes = "visits.csv"
        id = "id"
        session = "visit"
    """)
    sample = study.plan().benchmarks[0].sample
    assert (len(sample), len(sample.group_names), sample.dropped) == (37, 19, {"excluded": 3})
    (study.folder / "out.txt").write_text("subject,visit\n4,1\n")
    assert "would exclude every scan of those people" in study.refusal()
