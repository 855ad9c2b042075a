import numpy as np
import pytest
from scipy import stats
from scipy.io import savemat


def _folds(study, split, more="", targets='"score"', **rest):
    return study.benchmark(f"targets = [{targets}]\nsplit = {{ {split} }}\n{more}", **rest).folds


def _tested(folds):
    return np.argmax([fold.test for fold in folds.all], axis=0)


def test_each_repeat_tests_everyone_once_and_repeats_differ(study):
    folds = _folds(study, "folds = 6, repeats = 3", 'groups = "family"').all
    tests = np.array([fold.test for fold in folds]).reshape(3, 6, 120)
    assert (tests.sum(axis=1) == 1).all()
    assert all((fold.training == ~fold.test).all() for fold in folds)
    assert len({frozenset(map(bytes, repeat)) for repeat in tests}) == 3


@pytest.mark.parametrize(("count", "inner"), [(4, 5), (5, 4), (12, 11), (13, 5)])
def test_inner_folds_are_the_other_outer_folds_where_those_are_large_enough(study, count, inner):
    folds = _folds(study, f"folds = {count}").all
    splits = folds[0].splits(trained := np.flatnonzero(folds[0].training))
    validated = {frozenset(trained[split.validation]) for split in splits}
    assert len(validated) == inner
    assert (validated == {frozenset(np.flatnonzero(fold.test)) for fold in folds[1:]}) == (inner == count - 1)


def test_few_groups_make_one_inner_fold_each(study):
    folds = _folds(study, 'column = "site"', 'groups = "site"')
    assert [fold.inner_count for fold in folds.all] == [3] * 4
    assert _tested(folds).tolist() == study.table["site"].factorize(sort=True)[0].tolist()


def test_a_validation_set_is_the_only_inner_split_and_is_not_trained_on(study):
    (fold,) = _folds(study, 'column = "part"').all
    (split,) = fold.splits(trained := np.flatnonzero(fold.training))
    part = study.table["part"].to_numpy()
    assert [set(part[rows]) for rows in (fold.final, trained[split.validation], fold.test)] == [
        {"train"},
        {"validation"},
        {"test"},
    ]


def test_a_holdout_has_its_sizes_and_matches_distributions_better_than_chance(study):
    study.save(*(cohort := study.simulate(1000, 5)))
    (fold,) = _folds(study, "validation = 100, test = 0.2", targets='"score", "age", "illness"').all
    assert (fold.final.sum(), fold.training.sum(), fold.test.sum()) == (700, 800, 200)
    table = cohort[1]
    for column in ("score", "age"):
        assert stats.ks_2samp(table[column][fold.test], table[column][fold.final]).pvalue > 0.8
    ill = table["illness"] == "yes"
    assert ill[fold.test].mean() == pytest.approx(ill.mean(), abs=0.015)


def test_a_split_depends_on_the_seed_and_the_matched_columns_but_not_on_names(study):
    split = 'test = 30, match = ["score", "sex"]'
    first = _folds(study, split).fingerprint
    assert _folds(study, 'test = 30, match = ["sex", "score"]', targets='"other"').fingerprint == first
    assert _folds(study, split, top="seed = 1").fingerprint != first


def test_folds_come_from_a_table_in_any_order(study):
    study.table.rename(columns={"id": "subject"})[["subject", "fold"]][::-1].to_csv(study.folder / "folds.csv", sep=";")
    assert _tested(_folds(study, 'file = "folds.csv"')).tolist() == study.table["fold"].tolist()


def test_cbig_folds_follow_the_order_of_the_subject_list(study):
    study.save(study.edges[::-1], listed := study.table[::-1])
    masks = np.array([((listed["fold"] == k).to_numpy()[:, None] * 1,) for k in range(5)], [("fold_index", object)])
    savemat(study.folder / "folds.mat", {"sub_fold": masks})
    assert _tested(_folds(study, 'file = "folds.mat"')).tolist() == study.table["fold"].tolist()


def _as_files(study):
    """The cohort as a file for each subject, which has no order of its own."""
    for subject, edges in zip(study.table["id"], study.edges, strict=True):
        np.save(study.folder / f"{subject}.fc.npy", edges)
    text = study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"\nsplit.file = "folds.mat"').file.read_text()
    study.file.write_text(text.replace("cohort.npy", "{subject}.fc.npy").replace('subjects = "cohort.txt"', ""))


def test_cbig_folds_go_by_their_subjects_and_never_by_the_order_of_files(study):
    listed = study.table[:0:-1]
    folds = [
        (1 * (listed["fold"] == k).to_numpy(), listed["id"][listed["fold"] == k].to_numpy(object)) for k in range(5)
    ]
    savemat(study.folder / "folds.mat", {"sub_fold": np.array(folds, [("fold_index", "O"), ("subject_list", "O")])})
    _as_files(study)
    assert _tested(study.plan().benchmarks[0].folds).tolist() == study.table["fold"][1:].tolist()
    savemat(study.folder / "folds.mat", {"sub_fold": np.array([one[:1] for one in folds], [("fold_index", "O")])})
    assert "goes by position in a list of subjects, and the dataset has no list" in study.refusal()


def test_a_single_cbig_fold_has_a_validation_set(study):
    index = study.table["part"].map({"train": 0, "test": 1, "validation": 2}).to_numpy()
    savemat(study.folder / "folds.mat", {"sub_fold": {"fold_index": index}})
    [fold] = _folds(study, 'file = "folds.mat"').all
    assert (fold.final.tolist(), fold.test.tolist()) == ((index == 0).tolist(), (index == 1).tolist())


def test_a_split_file_may_use_the_usual_headings_but_not_scikit_learns_minus_one(study):
    study.table[["id", "part"]].set_axis(["participant_id", "Split"], axis=1).to_csv(study.folder / "s.csv")
    assert _folds(study, 'file = "s.csv"').all[0].test.tolist() == (study.table["part"] == "test").tolist()
    study.table[["id"]].assign(fold=np.where(study.table["part"] == "test", 0, -1)).to_csv(study.folder / "s.csv")
    assert 'the label -1 means "never tested"' in study.refusal()
