"""The examples in the docstrings of the public names run, and print what they show."""

import doctest

import pytest

import harness

EXAMPLES = {
    example.name: example
    for name in harness.__all__
    if getattr(getattr(harness, name), "__module__", "").startswith("harness.")
    for example in doctest.DocTestFinder().find(getattr(harness, name), name, globs={})
    if example.examples
}


def test_the_main_names_have_an_example():
    main = "Connectomes Dataset InputError Model Predictions Training Transform read_table verify"
    assert set(main.split()) <= EXAMPLES.keys()


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example, report = EXAMPLES[name], []
    example.globs["__name__"] = "__main__"  # As in a notebook.
    doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, out=report.append)
    assert not report, "".join(report)
