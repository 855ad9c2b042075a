"""What the leaderboard says of a run is true of it."""

import numpy as np

from harness.leaderboard.answers import permutation_answer


def page(study):
    return " ".join(study.published()["index.html"].decode().split())


def test_subjects_without_any_target_are_not_counted(study):
    study.table.loc[:29, ["score", "other"]] = np.nan
    study.table.loc[30:39, "score"] = np.nan
    study.save()
    tables = '[models.krr]\n[benchmarks.b]\ntargets = ["score", "other"]\nsplit.column = "part"'
    assert "90 subjects of cohort (30 dropped)" in study.write(tables).command("bench").stdout
    assert "we excluded 30 who had no value for any target, which left 90." in page(study)
    assert "with 54 training, 18 validation and 18 test subjects" in page(study)


def test_only_the_permuted_model_is_said_to_have_been_refitted(study):
    keys = 'targets = "score"\npermutations = { count = 9, models = "krr" }'
    study.write(f"[models.krr]\n[models.cpm]\n[benchmarks.b]\n{keys}").bench()
    assert "<p>krr was refitted on 9 permutations" in page(study)


def test_the_methods_say_how_the_split_was_stratified_or_matched(study):
    tables = """
        [models.mean]
        [benchmarks.classes]
        targets = ["illness", "score"]
        [benchmarks.matched]
        targets = "score"
        split = { test = 30, match = ["sex", "age"] }
        [benchmarks.plain]
        targets = "score"
    """
    study.write(tables).bench()
    assert page(study).count("stratified by") == 1
    assert "The folds were stratified by illness." in page(study) and "matched on sex and age." in page(study)


def test_the_overview_of_several_benchmarks_shows_what_failed(study):
    plugin = """
        import harness

        class Broken:
            def fit(self, X, y):
                raise ValueError

            def predict(self, X): ...

        @harness.hookimpl
        def harness_models():
            return {"broken": Broken}
    """
    tables = """
        [models.broken]
        [models.krr]
        [benchmarks.first]
        targets = "score"
        [benchmarks.second]
        targets = "other"
        baseline = "krr"
    """
    study.write(tables, plugin=plugin).command("bench")
    overview = page(study).partition('class="overview"')[2].partition("</section>")[0]
    assert "In first: The baseline broken failed, so there are no verdicts against it." in overview
    assert "In second: broken failed." in overview


def test_a_permutation_p_of_exactly_the_level_is_above_chance_in_words_as_it_is_for_patterns(study):
    keys = 'targets = "score"\nsplit.folds = 2\npermutations.count = 19\nexplain = "krr"\npattern_permutations = 0'
    (standings,) = study.write(f"[models.krr]\n[benchmarks.b]\n{keys}").bench().leaderboard.benchmarks
    test, (pattern,) = standings.permutations[0], standings.patterns
    assert test.p_family == pattern.p == 0.05 and pattern.above_chance
    assert permutation_answer(test).sentence.startswith("krr predicts score better than chance")
