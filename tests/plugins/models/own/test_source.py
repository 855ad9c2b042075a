"""What is known of a user's network before any of its code runs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness_plugins.models.own.ensemble import batches
from harness_plugins.models.torch_network import TorchNetwork

CODE = """
raise SystemExit("the check ran this file")

class Net:
    def __init__(self, regions, outputs, hidden=3): ...

class Open:
    def __init__(self, **keywords): ...

class Inherited(Net): ...

def unsized(outputs): ...

@wraps_it
def decorated(other): ...

def rebound(other): ...
rebound = partial(rebound, other=1)
"""


@pytest.mark.parametrize(
    ("module", "params", "fault"),
    [
        ("Net", {}, 'module: expected a file without ".py"'),
        ("lab.py:Net", {}, 'module: expected a file without ".py"'),
        ("labs.Net", {}, "module: there is no labs.py beside the benchmarks file"),
        ("lab.net", {}, 'lab.py has no "net". Did you mean "Net"?'),
        ("folder.inner.other.Net", {}, 'the folder "folder.inner" has no file other.py'),
        ("folder.inner.lab.Nets", {}, 'lab.py has no "Nets"'),
        ("lab.unsized", {}, 'has no parameter "regions"'),
        ("lab.Net", {"hiden": 1}, 'params.hiden: lab.Net has no such parameter. Did you mean "hidden"?'),
        ("lab.Open", {"outputs": 1}, "params.outputs: the harness sets this"),
    ],
)
def test_a_wrong_name_is_a_fault_that_runs_no_code(write, module, params, fault):
    write("lab", CODE)
    write("folder/inner/lab", CODE)
    with pytest.raises(InputError) as caught:
        TorchNetwork(module=module, params=params)
    assert fault in str(caught.value)


@pytest.mark.parametrize(
    "module", ["lab.Net", "lab:Net", "lab.Open", "lab.Inherited", "lab.decorated", "lab.rebound", "star.Net", "a.b.Net"]
)
def test_what_only_running_the_code_would_settle_is_accepted(write, module):
    write("lab", CODE)
    write("star", "from lab import *")
    write("a/__init__", "raise SystemExit")
    write("a/b/__init__", "from lab import Net")
    assert TorchNetwork(module=module, params={"hidden": 2}).traits.imports == (module,)


def test_an_object_in_place_of_its_class_is_refused():
    class Made:
        def __call__(self): ...

    with pytest.raises(ValueError, match="the class itself"):
        TorchNetwork(module=Made())


@given(st.integers(1, 200), st.integers(1, 70))
def test_batches_hold_each_subject_once_and_none_alone(count, size):
    dealt = batches(list(range(count)), size)
    assert [subject for batch in dealt for subject in batch] == list(range(count))
    assert all(len(batch) == size for batch in dealt[:-1])
    assert min(2, size, count) <= len(dealt[-1]) <= size + (size > 1)
