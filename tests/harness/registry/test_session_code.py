"""Options that are code, or that name it."""

import numpy as np
import pytest

import harness
from harness.registry.objects import describe_object, with_code_packed
from harness.registry.session_code import with_code_loaded

PLUGIN = """
import pkgutil
from typing import Any

import numpy as np
import harness

class Constant(harness.Predictor):
    def __init__(self, value):
        self.value = value

    def predict(self, connectomes):
        return harness.Predictions(np.full((len(connectomes), 1), self.value))

    def state(self):
        return {}

class Called(harness.Model):
    function: Any
    library: str = ""

    @property
    def traits(self):
        imports = (self.function,) if isinstance(self.function, str) else ()
        return harness.Traits(saves=True, imports=imports, uses_device=bool(self.library), environment=(self.library,))

    def fit(self, training):
        return self.restore({}, (), 0)

    def restore(self, state, targets, regions):
        return Constant(float((pkgutil.resolve_name(self.function) if self.traits.imports else self.function)()))

@harness.hookimpl
def harness_models():
    return {"called": Called}
"""
BENCHMARK = '[benchmarks.b]\ntargets = ["score"]\nsplit = { test = 0.25 }\n'


def cell(code):
    exec(code, names := {"__name__": "__main__"})
    return names["function"]


def test_a_function_among_the_options_is_known_by_its_code_and_its_globals():
    code = "LEVEL = 1\ndef function(): return LEVEL + 1"
    texts = [
        str(with_code_packed({"params": {"within": [cell(one)]}}))
        for one in (code, code, code.replace("= 1", "= 2"), code.replace("+", "-"))
    ]
    assert texts[0] == texts[1] and len(set(texts)) == 3
    options = {"params": {"within": [function := cell(code), 2]}, "text": "a"}
    assert with_code_loaded(with_code_packed(options)) == options
    assert describe_object(function) == "function"


def test_each_function_of_a_session_reaches_its_own_fits(study, monkeypatch):
    monkeypatch.chdir(study.write("", plugin=PLUGIN).folder)
    models = {f"is{n}": {"plugin": "called", "function": cell(f"def function(): return {n}")} for n in (1, 2)}
    keys = {"targets": "score", "edge_order": "tril", "split": {"test": 0.25}, "plugins": ["local.py"], "jobs": 1}
    found = harness.evaluate(study.edges, study.table, models=models, **keys).predictions
    np.testing.assert_array_equal(found.predicted.astype(float), np.where(found.model == "is1", 1, 2))
    with pytest.raises(harness.InputError, match="give their class"):
        harness.evaluate(study.edges, study.table, models={"made": {"plugin": "called", "function": object()}}, **keys)


def test_a_saved_model_runs_only_code_that_the_benchmarks_file_names(study):
    (code := study.folder / "named.py").write_text("def one(): return 1")
    study.write(f'[models.called]\nfunction = "named.one"\n{BENCHMARK}save = ["called"]', plugin=PLUGIN).bench(jobs=1)
    arguments = study.results / "models/b/called", study.file, "--out"
    assert study.command("predict", *arguments, study.folder / "first.csv").exit_code == 0

    code.write_text("open('ran', 'w').close()\ndef one(): return 1")
    study.write(f"[models.mean]\n{BENCHMARK}", plugin=PLUGIN)
    done = study.command("predict", *arguments, study.folder / "second.csv")
    assert done.exit_code == 2 and '"named.one", which no model of this file names' in " ".join(done.output.split())
    assert not (study.folder / "ran").exists()


def test_a_worker_serves_one_deep_learning_library(study):
    table = '[models.{}]\nplugin = "called"\nfunction = "os.getpid"\nlibrary = "{}"\n'
    tables = "".join(table.format(*each) for each in [("a", "one"), ("b", "one"), ("c", "other")])
    predictions = study.write(f"{tables}{BENCHMARK}seeds = 1", plugin=PLUGIN).bench(jobs=1, device="cpu").predictions
    process = predictions.groupby("model", observed=True).predicted.first()
    assert process["a"] == process["b"] != process["c"]
