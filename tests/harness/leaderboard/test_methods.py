"""Plugins describe themselves, and the methods say what was run in their words."""

import re
from dataclasses import replace

import pytest

import harness
from harness.leaderboard.methods import cited, methods, reference_text
from harness.leaderboard.section import Section
from harness.registry.discovery import Registry

PLUGIN = """
    import numpy as np
    import harness
    from harness_plugins.models.krr import KRR

    PAPER = harness.Reference(["Doe, J.", "Roe, R."], 2001, "On guessing")

    class Guess(harness.Predictor):
        def predict(self, connectomes):
            return harness.Predictions(connectomes.edges[:, :1])

    class Silent(harness.Model):
        depth: int = 1
        width: int = 2

        def fit(self, training):
            return Guess()

    class Described(Silent):
        def describe(self, usage):
            details = [f"Its depth was {self.depth}.", f"Its width was {self.width}.", f"It had {usage.regions}."]
            return harness.Description("guessing", details, [PAPER], ["pluggy"])

    class Broken(Silent):
        def describe(self, usage):
            return "guessing"

    class Changed(KRR):
        pass

    @harness.hookimpl
    def harness_models():
        return {"silent": Silent, "described": Described, "broken": Broken, "changed": Changed}
"""


def passages(results, benchmark=0):
    board = results.leaderboard
    return methods(Section(board.run, *board.sections()[benchmark]))


def text(results, benchmark=0):
    return " ".join(passage.text for passage in passages(results, benchmark))


def test_a_strangers_models_are_given_in_their_own_words_or_by_name_and_options(study):
    tables = """
        [models.silent]
        width = 7
        [models.broken]
        [models.changed]
        [models.described]
        tune = { trials = 2, method = "random", space = { depth = { low = 3, high = 9 } } }
        [benchmarks.b]
        targets = "score"
        split = { test = 0.3 }
        seeds = 1
    """
    with pytest.warns(UserWarning, match="broken: `describe` failed with TypeError: it returned a str"):
        results = study.write(tables, plugin=PLUGIN).bench()
    said = text(results)
    assert "The model silent was the model plugin silent. Its options were set to width = 7." in said
    assert "The model broken was the model plugin broken." in said
    assert "The model changed was the model plugin changed." in said and "kernel" not in said
    assert "described was guessing (Doe and Roe, 2001). Its width was 2. It had (8,)." in said
    assert "Its depth" not in said and "searched the option depth from 3 to 9" in said
    assert "Doe, J., Roe, R. (2001). On guessing." in map(reference_text, cited(passages(results)))
    assert {"pluggy", "optuna"} <= results.leaderboard.run.versions.keys()

    study.write(tables.replace("[models.broken]", ""), plugin=PLUGIN.replace("guessing", "divination"))
    assert "described was divination" in text(study.bench())


def test_a_reviewer_finds_the_exclusions_the_folds_and_only_the_libraries_that_were_used(study):
    study.table.loc[:4, "sex"] = None
    study.save()
    tables = """
        [models.krr]
        [benchmarks.b]
        targets = ["score", "illness"]
        where = { age = { max = 48 }, site = ["Ssitea", "Ssiteb", "Ssitec"] }
        require = "sex"
        split = { folds = 5 }
        [benchmarks.c]
        targets = "score"
        split = { folds = 3 }
    """
    results = study.write(tables).bench()
    table = study.table
    young = table[table.age <= 48]
    sited = young[young.site != "Ssited"]
    kept, said = sited.dropna(subset="sex"), text(results)
    assert (
        f"Of 120 subjects, we excluded {120 - len(young)} whose age was above 48 or missing; {len(young) - len(sited)} "
        f"whose site was none of Ssitea, Ssiteb and Ssitec or missing; and {len(sited) - len(kept)} who had no value "
        f"for sex, which left {len(kept)}."
    ) in said
    assert "illness ({no} in class no and {yes} in class yes)".format(**kept.illness.value_counts()) in said
    assert "stratified by illness" in said and "over 4 inner folds, which were the remaining outer folds" in said
    assert "not stratified" in text(results, 1) and "over 5 inner folds." in text(results, 1)
    assert "kernel ridge regression on Pearson correlations" in said and "38 values from 0.00001 to 1,000,000" in said
    assert re.search(r"run on \d+ [A-Z]\w+ 20\d\d with connectome-harness", said)
    assert set(results.leaderboard.run.versions) == {"connectome-harness", "python", "numpy", "scipy", "pandas"}


def test_each_built_in_plugin_describes_itself_and_lists_each_work_that_it_mentions():
    registry, usage = Registry.of(None), harness.Usage((harness.Target("iq"), harness.Target("dx", ("a", "b"))), (20,))
    needed = {"columns": "age", "of": "krr", "site": "site", "test": 0.2, "module": "keras.Sequential"}
    found = {}
    for category in "models", "transforms", "splits", "datasets", "metrics", "comparators":
        for name, (plugin, *_) in registry.claims(category).items():
            if not plugin.source.package.startswith("harness_plugins") or name == "sklearn":
                continue
            if category in ("metrics", "comparators"):
                found[name] = plugin.make().description
                continue
            options = {key: needed[key] for key in plugin.option_names if key in needed}
            made = plugin.factory.model_construct() if category == "datasets" else plugin.with_options(options).make()
            found[name] = made.describe(usage) if category == "models" else made.describe()
    assert len(found) > 35 and [name for name, one in found.items() if one is None] == []
    for name, one in found.items():
        mentioned = re.findall(r"[A-Z][\w -]+ (?:et al\.|and \w+), \d{4}", " ".join([one.cited_name, *one.details]))
        assert set(mentioned) <= {*map(str, one.references), "Nadeau and Bengio, 2003"}, name
        assert all(line.endswith(".") for line in one.details), name


@pytest.mark.parametrize("fault", [{"authors": []}, {"year": "2001"}, {"doi": "https://doi.org/10.1/x"}, {"pages": 3}])
def test_a_faulty_reference_is_refused_when_it_is_made(fault):
    with pytest.raises((TypeError, ValueError)):
        replace(harness.Reference(["Doe, J."], 2001, "On guessing"), **fault)


def test_the_methods_say_what_was_permuted_where_confounds_are_regressed_from_the_edges(study):
    keys = 'confounds = "age"\nresidualize = "edges"\nsplit.folds = 2\npermutations.count = 3'
    targets = '"score"', '"illness"', '["score", "illness"]'
    tables = "".join(f"[benchmarks.b{number}]\ntargets = {own}\n{keys}\n" for number, own in enumerate(targets))
    results = study.write("[models.mean]\n" + tables).bench()
    assert [re.search(r"3 permutations of the (.*?)\.", text(results, number))[1] for number in range(3)] == [
        "targets’ residuals (Freedman and Lane, 1983)",
        "targets",
        "class labels and of the continuous targets’ residuals (Freedman and Lane, 1983)",
    ]
