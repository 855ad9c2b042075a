import pytest

RIDGE = '[models.ridge]\nplugin = "sklearn"\nestimator = "sklearn.linear_model.Ridge"\n'
SCORE = '\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2\n'


def configs(study, tables):
    return {model.name: model.config for model in study.write(tables).plan().benchmarks[0].models}


def test_each_makes_one_model_for_each_combination(study):
    found = configs(study, RIDGE + 'each = { "params.alpha" = [1, 2.5], params.positive = [true, false] }' + SCORE)
    assert {name: tuple(config.plugin.options["params"].values()) for name, config in found.items()} == {
        "ridge[1, true]": (1, True),
        "ridge[1, false]": (1, False),
        "ridge[2.5, true]": (2.5, True),
        "ridge[2.5, false]": (2.5, False),
    }


def test_each_takes_the_cores_keys_too(study):
    tables = """
    [models.a]
    each.plugin = ["krr", "cpm"]
    [models.b]
    plugin = "krr"
    each.transform = [[], "tangent", { plugin = "tangent", shrinkage = 0.3 }]
    [models.c]
    plugin = "krr"
    transform = "tangent"
    each."transform.shrinkage" = [0.2, 0.4]
    """
    found = configs(study, tables + SCORE)
    assert {name: (one.plugin.name, [step.options for step in one.transforms]) for name, one in found.items()} == {
        "a[krr]": ("krr", []),
        "a[cpm]": ("cpm", []),
        "b[none]": ("krr", []),
        "b[tangent]": ("krr", [{}]),
        "b[tangent shrinkage=0.3]": ("krr", [{"shrinkage": 0.3}]),
        "c[0.2]": ("krr", [{"shrinkage": 0.2}]),
        "c[0.4]": ("krr", [{"shrinkage": 0.4}]),
    }


def test_the_bare_name_stands_for_all_its_models_and_as_baseline_for_the_first(study):
    keys = 'models = ["mean", "krr"]\nbaseline = "krr"\nexplain = "krr"\nsave = "krr[2]"\npermutations.models = "krr"'
    study.write("[models.mean]\n[models.cpm]\n[models.krr]\neach.lambdas = [1, 2]" + SCORE + keys)
    table, both = study.plan().benchmarks[0].table, ("krr[1]", "krr[2]")
    assert (table.models, table.baseline, table.explain) == (("mean", *both), "krr[1]", both)
    assert (table.save, table.permutations.models) == (("krr[2]",), both)
    study.write("[models.mean]\n[models.krr]\neach.lambdas = [1, 2, 3]" + SCORE)
    assert set(study.bench(models="krr[3]").predictions["model"]) == {"krr[3]"}
    assert set(study.bench(models="krr").predictions["model"]) == {*both, "krr[3]"}


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ('each = ["a"]', "models.krr.each: expected a table of lists"),
        ("each.lambdas = 1", "models.krr.each.lambdas: expected a list of the values to compare"),
        ("each.lambdas = []", "models.krr.each.lambdas: expected a list"),
        ("each.lambdas = [1, 1]", '"1" is listed twice'),
        ("each.lambdas = [1, 2]\ntune.space.lambdas.choices = [3, 4]", '"lambdas" is also searched by `tune`'),
        ("each.lambdaz = [1, 2]", 'models.krr.lambdaz: "krr" has no such option'),
        ('each."transform.shrinkage" = [0.1]', "the model has no transform"),
        (f"each = {{ lambdas = {list(range(40))}, timeout = {list(range(1, 40))} }}", "1,560 models, and the limit"),
        ('each.lambdas = [1]\n[models."krr[1]"]\nplugin = "krr"', 'another table also makes a model named "krr[1]"'),
    ],
)
def test_a_fault_in_each_is_told_once(study, keys, fault):
    assert study.write(f"[models.krr]\n{keys}{SCORE}").refusal().count(fault) == 1
