"""The values that BIDS lets a table write in several ways."""

from pathlib import Path

import numpy as np
import pytest

import harness
from harness.interface.reporter import Reporter
from harness.pipeline import inspection


@pytest.fixture
def sample(load, simulate):
    """Of 24 participants, whose table repeats these cells."""
    for number, matrix in enumerate(simulate(24).matrices):
        np.savetxt(f"sub-{number}_task-rest_seg-A_relmat.tsv", matrix, delimiter="\t")

    def sample(column, cells, dataset=""):
        rows = "".join(f"sub-{number}\t{cells[number % len(cells)]}\n" for number in range(24))
        Path("participants.tsv").write_text(f"participant_id\t{column}\n{rows}")
        tables = f'[models.mean]\n[benchmarks.b]\ntargets = "{column}"\nsplit.folds = 2'
        Path("benchmarks.toml").write_text(f'[datasets.bids]\nroot = "."\n{dataset}\n{tables}')
        return inspection.check(Path("benchmarks.toml").resolve(), None, Reporter()).study.benchmarks[0].sample

    return sample


@pytest.mark.parametrize(
    ("column", "cells", "classes", "codes"),
    [
        ("sex", "M m male M F Female F O other O n/a MALE", ("F", "M", "O"), [1, 1, 1, 1, 0, 0, 0, 2, 2, 2, np.nan, 1]),
        ("Sex", "male female", ("female", "male"), [1, 0]),
        ("handedness", "left L left R right R", ("left", "R"), [0, 0, 0, 1, 1, 1]),
    ],
)
def test_the_spellings_of_a_value_are_one_class(sample, column, cells, classes, codes):
    found = sample(column, cells.split())
    assert found.targets[0].classes == classes
    np.testing.assert_array_equal(found.values[: len(codes), 0], codes)


def test_an_age_of_89_or_more_is_89_unless_it_is_declared_missing(sample):
    assert sample("age", ["89+", "61.5", "75"]).values[:3, 0].tolist() == [89, 61.5, 75]
    declared = sample("age", ["89+", "89", "75", "60"], 'missing = ["89+"]')
    np.testing.assert_array_equal(declared.values[:3, 0], [np.nan, 89, 75])
    with pytest.raises(harness.InputError, match="should hold numbers"):
        sample("score", ["89+", "61.5", "75"])


def test_two_tables_agree_in_other_spellings(sample):
    Path("phenotype").mkdir()
    Path("phenotype/intake.tsv").write_text("participant_id\tsex\nsub-0\tmale\nsub-1\tfemale\n")
    assert sample("sex", ["M", "F"]).targets[0].classes == ("F", "M")
