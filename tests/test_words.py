"""One name means one thing, every public name is documented, and no library's private name is used."""

import ast
import inspect
import re
from collections import defaultdict
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import pytest

import harness
from harness.pipeline.results import Results

ROOT = Path(__file__).parents[1]
OUR_PACKAGES = {"harness", "harness_plugins", "plugins", "perf", "tests"}
# Python documents these as public, although they start with an underscore.
DOCUMENTED = {"_exit", "_asdict", "_replace", "_fields", "_field_defaults", "_make"}
PUBLIC = {name: getattr(harness, name) for name in harness.__all__} | {"Results": Results}


@cache
def sources(*folders):
    files = sorted(file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    return {
        file.relative_to(ROOT).as_posix(): ast.parse(file.read_text("utf-8"))
        for file in files
        if not any(part.startswith(".") or part == "build" for part in file.relative_to(ROOT).parts)
    }


def nodes(trees):
    return (node for tree in trees for node in ast.walk(tree))


def test_no_class_name_is_defined_twice():
    files = defaultdict(list)
    for file, tree in sources("harness", "plugins").items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                files[node.name.lstrip("_")].append(file)
    repeated = [f"{name}: {', '.join(found)}" for name, found in files.items() if len(found) > 1]
    assert not repeated, "\n".join(repeated)


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in DOCUMENTED


def defined_names(trees):
    """The attributes that these files define: functions, classes, variables and whatever is assigned on `self`."""
    for node in nodes(trees):
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                yield name
            case ast.Name(id=name, ctx=ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def private_library_names(tree, ours):
    """The private names that a file imports from a library or reads on one, and those that are not among `ours`."""
    libraries = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
            for alias in node.names:
                path = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if path[0] not in OUR_PACKAGES:
                    libraries.add(alias.asname or alias.name.partition(".")[0])
                    yield from filter(is_private, path)
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(owner, name) | ast.Call(
                ast.Name("getattr" | "setattr" | "hasattr"), [owner, ast.Constant(str(name)), *_]
            ) if is_private(name):
                if name not in ours or re.match(r"\w*", ast.unparse(owner))[0] in libraries:
                    yield name


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("from sklearn.utils._testing import x", ["_testing"]),
        ("import numpy as np; np.core._ours", ["_ours"]),
        ("executor._processes", ["_processes"]),
        ("getattr(model, '_estimator_type', None)", ["_estimator_type"]),
        ("import os; os._exit(os.__name__); cohort._ours", []),
    ],
)
def test_private_names_are_recognised(code, found):
    assert list(private_library_names(ast.parse(code), {"_ours"})) == found


def test_no_file_uses_a_private_name_of_a_library():
    trees = sources("harness", "plugins", "perf", "examples", "tests")
    product = set(defined_names(sources("harness", "plugins").values()))
    found = {
        f"{file}: {name}"
        for file, tree in trees.items()
        for name in private_library_names(tree, product | set(defined_names([tree])))
    }
    assert not found, "\n".join(sorted(found))


def documented_variables(body):
    """The variables in a module or class that are followed by a docstring."""
    for statement, following in pairwise(body):
        match statement, following:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str())):
                yield name


def gaps(name, function):
    if not function.__doc__:
        return [f"{name} has no docstring"]
    parameters = [one for one in inspect.signature(function).parameters if one not in ("self", "cls")]
    return [f"{name} does not mention {one}" for one in parameters if not mentions(function.__doc__, one)]


def mentions(docstring, name):
    """Whether the name is written as code, or starts an entry of `Args` or `Attributes`."""
    return bool(re.search(rf"^\s*\**{name}:", docstring, re.MULTILINE)) or any(
        name in re.findall(r"\w+", code) for code in re.findall(r"`([^`]+)`", docstring)
    )


def gaps_of_class(name, kind):
    # The source is read, since Python makes up a docstring for a dataclass that has none.
    [definition] = ast.parse(inspect.getsource(kind)).body
    docstring = ast.get_docstring(definition) or ""
    found = [] if docstring else [f"{name} has no docstring"]
    parameters = [one.target.id for one in definition.body if isinstance(one, ast.AnnAssign)]
    for constructor in {"__init__", "__new__"} & {getattr(one, "name", "") for one in definition.body}:
        parameters = list(inspect.signature(getattr(kind, constructor)).parameters)[1:]
    described = set(documented_variables(definition.body))
    found += [
        f"{name} does not mention {one}"
        for one in parameters
        if not (one.startswith("_") or one in described or mentions(docstring, one))
    ]
    for method in (one.name for one in definition.body if isinstance(one, ast.FunctionDef) and one.name[0] != "_"):
        member = getattr(kind, method)
        function = member.fget if isinstance(member, property) else member
        found += gaps(f"{name}.{method}", function.func if isinstance(function, cached_property) else function)
    return found


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_has_a_docstring_that_mentions_its_parameters(name):
    value = PUBLIC[name]
    if inspect.isfunction(value):
        assert gaps(name, value) == []
    elif inspect.isclass(value) and value.__module__.startswith("harness."):
        assert gaps_of_class(name, value) == []
    else:
        assert any(name in documented_variables(tree.body) for tree in sources("harness").values())
