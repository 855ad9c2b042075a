import numpy as np
import pytest


def _write(study, edges, table, keys='targets = "score"'):
    benchmark = f'[models.mean]\n[benchmarks.b]\ndataset = "cohort"\ntest_dataset = "new"\n{keys}'
    return study.write(study.save(edges, table, "new") + benchmark)


@pytest.mark.parametrize(("regions", "prefix", "message"), [(9, "T", "it has 9 regions"), (8, "s", "in both datasets")])
def test_other_regions_or_the_same_people_are_refused(study, regions, prefix, message):
    assert message in _write(study, *study.simulate(30, regions, 1, prefix)).refusal()


@pytest.mark.parametrize("keys", ['targets = "sex"', 'targets = "score"\nconfounds = "sex"'])
@pytest.mark.parametrize("labels", [{"F": 1, "M": 2}, {"F": "female", "M": "male"}])
def test_classes_that_are_coded_otherwise_are_refused(study, keys, labels):
    edges, table = study.simulate(30, 8, 1, "T")
    study.save(table=study.table.assign(sex=study.table["sex"].map({"F": 0, "M": 1})))
    assert "Use the same labels" in _write(study, edges, table.assign(sex=table["sex"].map(labels)), keys).refusal()


def test_a_label_or_an_exclusion_need_occur_in_only_one_cohort(study):
    (study.folder / "out.txt").write_text("T7000")
    keys = 'targets = "score"\nwhere.site = ["Ssitea", "Tsitea"]\nexclude = "out.txt"'
    sample = _write(study, *study.simulate(48, 8, 1, "T"), keys).plan().benchmarks[0].sample
    assert (len(sample), sample.external.sum()) == (41, 11)


def test_edges_on_another_scale_are_refused_and_fisher_z_is_not(study):
    edges, table = study.simulate(30, 8, 1, "T")
    assert "correlations do not mix" in _write(study, 30 * edges, table).refusal()
    assert len(_write(study, np.arctanh(edges), table).plan().benchmarks[0].sample) == 150
