import sys

import pytest
from typer.testing import CliRunner

from harness import InputError
from harness.cli.commands import app
from harness.registry.discovery import Registry
from harness.registry.sources import Project


def hook(returns='{"mine": dict}', name="harness_models", mark="@harness.hookimpl", arguments=""):
    return f"import harness\n{mark}\ndef {name}({arguments}):\n    return {returns}\n"


def registry(*files):
    project = Project(files[0].parent, files)
    with project.entered():
        return Registry.of(project)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("local", [True, False], ids=["local", "installed"])
@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("\nimport no_such_library", "No module named 'no_such_library' (FILE, line 2)"),
        ("def f(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        (hook("1 / 0"), "division by zero (FILE, line 4)"),
        (hook(name="harness_model"), 'no hook "harness_model". Did you mean "harness_models"?'),
        (hook(name="harness_metircs", mark=""), 'no hook "harness_metircs". Did you mean "harness_metrics"?'),
        (hook(mark=""), "Put @harness.hookimpl above it"),
        (hook(name="models", mark=""), "it has no hook"),
        (hook(arguments="options"), "takes arguments"),
        (hook("[dict]"), "must return names and factories"),
        (hook('{"mine": 3}'), "must return names and factories"),
    ],
)
def test_a_broken_plugin_is_named_with_its_fault_and_harms_no_other(write, install, local, text, why):
    if local:
        found, label, file = registry(write("lab.py", text)), "lab.py", "lab.py"
    else:
        install("lab", text)
        found, label, file = Registry.of(), "lab (lab)", "__init__.py"
    assert found.plugin("models", "krr").name == "krr"
    with pytest.raises(InputError) as caught:
        found.plugin("models", "mine")
    (line,) = (line for line in str(caught.value).splitlines() if f"The plugin {label} failed to load" in line)
    assert why.replace("FILE", file) in line


def test_a_function_named_like_a_hook_that_is_present_is_no_fault(write):
    file = write("lab.py", hook("_harness_models()") + 'def _harness_models(): return {"mine": dict}')
    assert registry(file).plugin("models", "mine").factory is dict


def test_a_name_claimed_twice_names_both_plugins_and_spares_their_other_names(write, install):
    install("lab", hook('{"mine": dict, "own": dict}'))
    found = registry(write("local.py", hook()))
    with pytest.raises(InputError, match=r'"mine" is claimed by lab \(lab\) and local\.py\. Rename'):
        found.plugin("models", "mine")
    assert found.plugin("models", "own").source.label == "lab (lab)"


def test_local_files_of_one_name_are_both_loaded_and_told_apart(write):
    found = registry(write("a/lab.py", hook('{"mine": dict, "a": list}')), write("b/lab.py", hook()))
    with pytest.raises(InputError, match=r"claimed by a/lab\.py and b/lab\.py"):
        found.plugin("models", "mine")
    assert found.plugin("models", "a").factory is list


def test_a_model_and_a_metric_may_share_a_name(write):
    found = registry(write("lab.py", hook() + hook('{"mine": list}', "harness_metrics")))
    assert [found.plugin(kind, "mine").factory for kind in ("models", "metrics")] == [dict, list]


def test_a_local_file_named_like_a_library_does_not_replace_it(write):
    import json

    assert registry(write("json.py", hook())).plugin("models", "mine")
    assert sys.modules["json"] is json


def test_half_of_a_broken_plugin_is_not_imported_by_the_next(write):
    found = registry(write("first.py", "x = 1\n1 / 0"), write("second.py", "from first import x\n" + hook()))
    assert {"first.py", "second.py"} <= {source.label for source in found.broken}


def test_what_a_plugin_prints_on_import_stays_out_of_the_results(write, capsys):
    registry(write("lab.py", 'print("hello")\n' + hook()))
    assert capsys.readouterr() == ("", "hello\n")


def test_the_catalogue_lists_origins_options_and_problems(write, install):
    install("lab", "import no_such_library")
    write("local.py", hook('{"krr": dict, "[red]mine": lambda depth=1: None}'))
    result = run("plugins", write("benchmarks.toml", 'plugins = ["local.py"]'))
    text = " ".join(result.stdout.split())
    assert result.exit_code == 0
    assert "[red]mine local.py depth" in text
    assert "lab (lab) failed to load: ModuleNotFoundError" in text
    assert '"krr" is claimed by connectome-harness (harness_plugins.models.krr) and local.py' in text


def test_a_run_goes_on_past_a_broken_plugin_and_a_conflict_unless_it_uses_them(write, install):
    install("lab", "import no_such_library")
    write("local.py", hook('{"krr": dict}'))
    text = 'plugins = ["local.py"]\n[datasets.simulated]\n[benchmarks.age]\ntargets = "age"\n[models.%s]'
    results = {name: run("check", write("benchmarks.toml", text % name)) for name in ("mean", "mine", "krr")}
    assert [result.exit_code for result in results.values()] == [0, 2, 2]
    assert all("lab (lab) failed to load" in result.stderr for result in results.values())
    assert 'models.krr: the model name "krr" is claimed by' in results["krr"].stderr
