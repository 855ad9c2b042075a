import numpy as np
import pytest

import harness


def _with(study, column, cells):
    study.table[column] = study.table[column].astype(object)
    study.table.loc[: len(cells) - 1, column] = cells
    study.save()


def test_text_or_two_values_make_a_class_unless_kinds_says_otherwise(study):
    study.table["two"] = study.table["fold"] % 2 * 10 + 2
    study.save()
    keys = 'targets = ["two", "kind", "fold"]'
    assert [one.classes for one in study.benchmark(keys).sample.targets] == [("2", "12"), ("x", "y", "z"), ()]
    declared = study.benchmark(keys, dataset='kinds = { two = "continuous", fold = "class" }')
    assert [len(one.classes) for one in declared.sample.targets] == [0, 3, 5]


def test_labels_that_differ_in_case_or_spaces_are_one(study):
    _with(study, "illness", ["YES", " yes ", "No"])
    _with(study, "family", ["skin0", " SKIN0"])
    sample = study.benchmark('targets = ["illness"]\ngroups = "family"').sample
    assert sample.targets[0].classes == ("no", "yes")
    assert sample.values[:3, 0].tolist() == [1, 1, 0]
    assert len(sample.group_names) == 40


def test_a_stray_word_among_numbers_is_named(study):
    _with(study, "score", [101.5, "refused"])
    with pytest.raises(harness.InputError, match='"refused" for subject S7001'):
        study.benchmark('targets = ["score"]')
    sample = study.benchmark('targets = ["score"]', dataset='missing = ["Refused"]').sample
    np.testing.assert_array_equal(sample.values[:2, 0], [101.5, np.nan])


@pytest.mark.parametrize("sentinel", [-999999, -9999, -99, -9, 9999])
@pytest.mark.parametrize("keys", ['targets = "score"', 'targets = "other"\nconfounds = "score"'])
def test_a_sentinel_is_refused_until_it_is_declared(study, sentinel, keys):
    _with(study, "score", [sentinel])
    with pytest.raises(harness.InputError, match=rf"missing = ({{ score = )?\[{sentinel}\]"):
        study.benchmark(keys)
    assert study.benchmark(keys, dataset=f"valid = [{sentinel}]").sample.columns["score"].numbers[0] == sentinel
    column = study.benchmark(keys, dataset=f"missing = {{ score = [{sentinel}] }}").sample.columns["score"]
    assert column.present.sum() == 119


def test_a_sentinels_value_among_like_values_is_real(study):
    study.table["score"] = np.arange(120) * 10 + 499
    study.save()
    assert 999 in study.benchmark('targets = "score"').sample.values


@pytest.mark.parametrize("placeholder", ["#VALUE!", ".", "NULL", "-", "N.A.", "None", "missing"])
@pytest.mark.parametrize("keys", ['targets = "sex"', 'targets = "score"\ngroups = "sex"'])
def test_a_placeholder_is_neither_a_class_nor_a_group(study, placeholder, keys):
    _with(study, "sex", [placeholder] * 10)
    with pytest.raises(harness.InputError, match='looks like a code for "missing"'):
        study.benchmark(keys)


def test_numbers_with_a_unit_are_not_classes(study):
    study.table["share"] = [f"{number % 20}%" for number in range(120)]
    study.save()
    with pytest.raises(harness.InputError, match="without units"):
        study.benchmark('targets = "share"')


@pytest.mark.parametrize(
    "spell", [lambda n: "solo" if n < 3 else f"{n // 3:0{1 + n % 3 * 2}}", lambda n: str(10**17 + n // 3)]
)
def test_family_codes_are_neither_split_by_zeros_nor_merged_by_rounding(study, spell):
    _with(study, "family", list(map(spell, range(120))))
    assert study.benchmark('targets = "score"\ngroups = "family"').sample.groups.tolist() == list(np.arange(120) // 3)


def test_minus_beside_plus_is_a_class(study):
    _with(study, "illness", ["+", "-"] * 60)
    assert study.benchmark('targets = "illness"').sample.targets[0].classes == ("+", "-")


def test_a_word_among_numbers_is_one_fault(study):
    _with(study, "age", ["89+"])
    assert len(study.write('[models.mean]\n[benchmarks.b]\ntargets = "age"').refusal().splitlines()) == 1
