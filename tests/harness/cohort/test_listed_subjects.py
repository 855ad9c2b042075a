"""The subjects in a benchmark's own files: its exclusions, and its given split."""

import pandas as pd
import pytest

SCORE = 'targets = "score"\n'


@pytest.mark.parametrize("first", ["pilot", "pilot scan", "x", "sub"])
def test_a_first_line_that_names_a_subject_is_no_heading(study, first):
    study.table.loc[119, "id"] = first
    study.save()
    study.table[["id"]].assign(note="").to_csv(study.folder / "cohort.txt", index=False)
    (study.folder / "out.txt").write_text(f"{first}\nS7003\nS7004\n")
    assert study.benchmark(SCORE + 'exclude = "out.txt"').sample.dropped == {"excluded": 3}


@pytest.mark.parametrize("content", ["", "subject\n", "# nobody yet\n\n"])
def test_an_empty_exclusion_file_gives_a_warning(study, content):
    (study.folder / "out.txt").write_text(content)
    sample = study.benchmark(SCORE + 'exclude = "out.txt"').sample
    assert (len(sample), sample.warnings) == (120, ("out.txt lists no subjects, so it excludes nobody.",))


def _folds(study, subjects):
    pd.DataFrame({"subject": subjects}).assign(fold=lambda rows: rows.index % 3).to_csv(study.folder / "folds.csv")
    return study.write(f'[models.mean]\n[benchmarks.b]\n{SCORE}split.file = "folds.csv"')


def test_rows_of_a_split_for_a_larger_cohort_give_a_warning(study):
    sample = _folds(study, [f"S{number}" for number in range(7001, 7500)]).plan().benchmarks[0].sample
    [warning] = sample.warnings
    assert 'not in the dataset: "S7120"' in warning
    assert "has 1 without a fold" in warning
    assert _folds(study, study.table["id"]).plan().benchmarks[0].sample.warnings == ()


def test_an_infinite_fold_is_refused(study):
    _folds(study, study.table["id"])
    (file := study.folder / "folds.csv").write_text(file.read_text().replace("S7000,0", "S7000,inf"))
    assert "a fold that is infinite" in study.refusal()


def test_a_misspelt_row_of_a_split_is_refused(study):
    assert '"NYU_S7000", which is not how' in _folds(study, ["NYU_S7000", *study.table["id"][1:]]).refusal()


def test_a_split_that_mostly_matches_nobody_is_refused(study):
    assert "match nobody" in _folds(study, [f"S{number}" for number in range(7090, 7210)]).refusal()


def test_a_local_plugin_reads_a_split_file(study):
    plugin = """
        import harness

        @harness.hookimpl
        def harness_split_files():
            return {".parts": lambda path: harness.GivenSplit(path.read_text().split())}
    """
    (study.folder / "my.parts").write_text(" ".join(study.table["part"]))
    [fold] = study.benchmark(SCORE + 'split.file = "my.parts"', plugin=plugin).folds.all
    assert fold.test.tolist() == (study.table["part"] == "test").tolist()
