import numpy as np
import pytest

import harness
from harness.experiments.permutations import blocks

PLUGIN = """
import itertools
from dataclasses import replace

import harness

class Draws(harness.Split):
    design = {design!r}
    folds: int = 1
    draws: int = 4

    def summary(self, subjects):
        return harness.SplitSummary("random draws", self.folds, self.draws, notes=("Draws overlap.",))

    def make_folds(self, subjects):
        folds = []
        for draw in range(self.draws):
            test = subjects.matched(24 + 3 * draw, draw)
            folds += [harness.OuterFold(draw, number, ~test, test) for number in range(self.folds)]
        first = folds[0]
        return {folds}

@harness.hookimpl
def harness_splits():
    return {{"draws": Draws}}
"""
COMPARATOR = """
def test(contrast):
    model, baseline = (each.by_fold for each in contrast.scores)
    assert model.shape == (4, 1) and abs(model - baseline - contrast.difference.by_fold).max() < 1e-12
    return harness.Evidence(contrast.difference.value, 0.001)

@harness.hookimpl
def harness_comparators():
    ends = harness.IntervalMethod({interval}, "span the draws")
    return {{"mine": lambda: harness.Comparator(test, ({design!r},), intervals=ends)}}
"""
SPAN = "lambda estimate: (estimate.by_fold.min(), estimate.by_fold.max())"


def write(study, split='plugin = "draws"', more="", design="draws", folds="folds", code=""):
    benchmark = f'[benchmarks.b]\ntargets = "score"\ngroups = "family"\nmetrics = "r"\nsplit = {{ {split} }}\n{more}'
    plugin = PLUGIN.format(design=design, folds=folds) + code
    return study.write(f"[models.mean]\n[models.krr]\n{benchmark}", plugin=plugin)


def test_installing_a_split_changes_no_folds_and_its_own_keys_choose_it(study):
    alone = study.benchmark('targets = "score"\ngroups = "family"\nsplit = { folds = 5 }').folds
    assert write(study, "folds = 5").plan().benchmarks[0].folds.fingerprint == alone.fingerprint
    assert write(study, "draws = 2").plan().benchmarks[0].folds.description == "random draws"


def test_a_subclass_of_a_built_in_split_does_not_take_its_place(study):
    code = """
from harness_plugins.splits.k_fold import KFold
class Other(KFold):
    design = "other"
@harness.hookimpl
def harness_splits():
    return {"draws": Draws, "other": Other}
"""
    assert write(study, "folds = 5", code=code).plan().benchmarks[0].folds.design == "folds"


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ('plugin = "drawz"', 'split: no split is named "drawz"'),
        ('plugin = "draws", draw = 3', 'split.draw: "draws" has no such option. Did you mean "draws"?'),
        ('plugin = "draws", column = "site"', "a plugin, a column or a file"),
        ("repeat = 3", 'split.repeat: unknown key. Did you mean "repeats"?'),
        ("halves = 3, repeats = 2", "do not go together"),
        ("validation = 9", "a validation set needs a test set"),
        ("draws = 1_000_000_000", "the limit is 1,000,000"),
        ("draws = 0", "must be whole and at least 1"),
        ("draws = 2, folds = 2", "repeat 0 tests a subject twice"),
    ],
)
def test_a_fault_in_the_split_table_is_named(study, split, message):
    assert message in write(study, split).refusal()


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ("[replace(first, train=first.train | first.test)]", "in more than one of train, test and validation"),
        ("[replace(first, validation=first.test)]", "in more than one of train, test and validation"),
        ("[replace(first, test=(odd := first.test.cumsum() % 2 == 1), train=~odd)]", '(by "family") on both sides'),
        ("[replace(first, test=first.test.nonzero()[0])]", "must each have 120 booleans"),
        ("[replace(first, test=first.test & False)]", "has no test subject"),
        ("folds[::-1]", "gave fold 0 of repeat 3 where fold 0 of repeat 0 was due"),
        ("folds[1:1]", "does not give the 4 x 1 folds"),
        ("itertools.cycle(folds)", "does not give the 4 x 1 folds"),
        ("[(first.train, first.test)]", "not a harness.OuterFold"),
        ("1 / 0", "the split Draws failed with ZeroDivisionError"),
    ],
)
def test_folds_that_leak_or_are_malformed_are_refused(study, folds, message):
    assert message in write(study, folds=folds).refusal()


@pytest.mark.parametrize("design", ["folds", "holdout", "grouped-holdout"])
def test_a_split_cannot_borrow_the_tests_of_a_design_that_it_is_not(study, design):
    assert f'"{design}"' in write(study, design=design).refusal()


def test_a_design_without_a_comparator_has_scores_but_no_interval_or_test_and_says_why(study):
    results = write(study).bench()
    assert results.scores["value"].notna().all() and results.scores["low"].isna().all()
    assert results.comparisons[["low", "p"]].isna().all(axis=None)
    notes = " ".join(results.leaderboard.benchmarks[0].notes)
    assert 'No installed comparator makes one for the design "draws"' in notes
    assert "there is no test of r" in notes and "Draws overlap." in notes


def test_a_design_gets_its_comparators_intervals_in_every_experiment_and_in_a_report(study):
    more = 'sizes = [40]\npermutations = { count = 5, models = "krr" }\nexplain = "krr"\nsave = "krr"'
    results = write(study, more=more, code=COMPARATOR.format(design="draws", interval=SPAN)).bench()
    tested = results.predictions.query("model == 'krr'")
    by_draw = [np.corrcoef(rows["observed"], rows["predicted"])[0, 1] for _, rows in tested.groupby("repeat")]
    score = results.scores.set_index("model").loc["krr"]
    assert score[["value", "low", "high"]].tolist() == pytest.approx([np.mean(by_draw), min(by_draw), max(by_draw)])
    assert score["subjects"] == tested["subject"].nunique()
    assert results.comparisons[["test", "p"]].to_numpy().tolist() == [["mine", 0.001]]
    assert results.curves["low"].notna().all() and len(results.permutations) == 1 and not results.failures
    assert len(results.patterns) and (study.results / "models" / "b" / "krr" / "model.json").is_file()
    published = study.published()
    assert study.command("report", study.results, "--plugin", study.folder / "local.py").exit_code == 0
    assert study.published() == published
    assert study.command("report", study.results).exit_code == 0
    assert b"No installed comparator" in study.published()["leaderboard.json"]


def test_a_misspelt_design_of_a_comparator_is_a_fault(study):
    write(study, more='comparators = "mine"', code=COMPARATOR.format(design="drwas", interval=SPAN))
    assert '"mine" names the design "drwas". Did you mean "draws"?' in study.refusal()


def test_an_interval_with_its_ends_reversed_is_a_fault_of_its_comparator(study):
    write(study, code=COMPARATOR.format(design="draws", interval="lambda estimate: (1, 0)"))
    with pytest.raises(harness.InputError, match='interval of the comparator "mine" failed'):
        study.bench()


def test_a_plugins_validation_sets_are_the_inner_splits_and_permutations_stay_within_each_part(study):
    part = "subjects.deal(4, among=~fold.test)"
    folds = f"[replace(fold, train={part} > 1, validation={part} == 1) for fold in folds]"
    made = write(study, folds=folds).plan().benchmarks[0].folds
    first = made.all[0]
    assert all(fold.validated and fold.inner_count == 1 for fold in made.all)
    assert (first.final.sum(), first.training.sum(), first.test.sum()) == (48, 72, 24)
    assert len(set(zip(blocks(made), first.roles, strict=True))) == len(set(blocks(made))) == 4
