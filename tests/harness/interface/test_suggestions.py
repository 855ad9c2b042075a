import pytest

from harness import suggest


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("fiq_", "FIQ"),
        ("confound", "confounds"),
        ("confaunds", "confounds"),
        ("tragets", "targets"),
        ("krrr", "krr"),
        ("cohrt", "cohort"),
        ("test-dataset", "test_dataset"),
        ("score1", "score_1"),
        ("sub-1.npy", "sub-001.npy"),
    ],
)
def test_a_misspelling_gets_its_name(typed, meant):
    assert suggest(typed, ["other", meant]) == f'Did you mean "{meant}"?'


@pytest.mark.parametrize(
    "names",
    [
        ("subgroups", "groups"),
        ("r2", "r"),
        ("rmse", "mse"),
        ("mape", "mae"),
        ("female", "male"),
        ("VIQ", "FIQ"),
        ("score_11", "score_1"),
        ("visit_12", "visit_21"),
        ("hippocampus_l", "hippocampus_r"),
        ("invalid", "valid"),
        ("include", "exclude"),
        ("PicSeq_AgeAdj", "PicSeq_Unadj"),
        ("A+", "A-"),
        ("1.10", "1.1"),
    ],
    ids="/".join,
)
def test_a_name_that_means_something_else_is_not_offered(names):
    for typed, other in names, names[::-1]:
        assert suggest(typed, [other, "age"]) == f'Choose from "{other}", "age".'


def test_two_equally_near_names_are_both_shown_first():
    message = suggest("Age", [*(f"column_{number}" for number in range(99)), "age", "AGE"])
    assert message.startswith('Choose from "age", "AGE", ')
