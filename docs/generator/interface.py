"""The page on the public Python names, from their docstrings."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import harness
from harness.interface import hooks
from harness.pipeline.results import Results

from .markdown import docstring_blocks, variable_docstrings

SECTIONS = {
    "Running from Python": "bench evaluate Results export estimator verify Verification Verdict VerificationError",
    "Hooks": "hookimpl Factories Options OneOrMore",
    "Arrays": "Connectomes Edges Floats Indices Mask State",
    "Models": "Model Traits Training Target InnerSplit Epoch Predictor Predictions Choice Curve Workload Device "
    "gpu_memory missing_patterns untimed write_atomically",
    "Transforms": "Transform",
    "Datasets": "Dataset Request Cohort",
    "Reading files": "read_table open_table Table WrittenNumber read_grids Grid read_subjects read_lines reading "
    "in_threads subject_key match_subjects",
    "Metrics": "Metric Scored",
    "Comparators": "Comparator Contrast Estimate Evidence IntervalMethod",
    "Splits": "Split SplitSubjects SplitSummary OuterFold GivenSplit",
    "Descriptions": "Description Reference Usage",
    "Errors and limits": "InputError Faults suggest listing region_count check_shape check_memory",
}
INTRODUCTION = """\
Everything on this page is imported from `harness`, and nothing else in the package is public. `Results` is only
returned, and the hooks are functions that you write. The package is typed (`py.typed`).
[Writing a plugin](plugins.md) and [From Python](python.md) show these names in use, and the [glossary](glossary.md)
defines the words. `help(harness.Model)` and the like show the same text."""


def interface_page() -> Iterator[str]:
    yield from ("# The public interface", INTRODUCTION)
    variables: dict[str, str] = {}
    for file in Path(hooks.__file__).parent.glob("*.py"):
        variables |= variable_docstrings(file.read_text("utf-8"))
    for heading, names in SECTIONS.items():
        yield f"## {heading}"
        for name in names.split():
            value = Results if name == "Results" else getattr(harness, name)
            yield f"### `{name}`"
            if name in variables:
                yield from docstring_blocks(variables[name], {})
            else:
                yield from _class(value) if inspect.isclass(value) else _function(name, _definition(value))
            if name == "hookimpl":
                for hook in (one for one in vars(hooks) if one.startswith("harness_")):
                    yield from _function(hook, _definition(getattr(hooks, hook)))


def _definition(value: Any) -> Any:
    """The source is read, since it has defaults and types as their author wrote them."""
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _function(name: str, definition: ast.FunctionDef, is_property: bool = False) -> Iterator[str]:
    arguments = definition.args
    arguments.args = [one for one in arguments.args if one.arg not in ("self", "cls")]
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    call = name if is_property else f"{name}({ast.unparse(arguments)})".replace("'", '"')
    returns = ast.unparse(definition.returns).strip("'") if definition.returns else "None"
    first, *others = docstring_blocks(ast.get_docstring(definition) or "", {})
    yield f"**`{call}`**" + ("" if returns == "None" else f" → `{returns}`") + (f"\\\n{first}" if first else "")
    yield from others


def _class(kind: type) -> Iterator[str]:
    definition = _definition(kind)
    defaults = {
        ast.unparse(one.target): f"`{text}`"
        for one in definition.body
        if isinstance(one, ast.AnnAssign) and one.value and not isinstance(one.value, ast.Lambda | ast.Call)
        for text in [ast.unparse(one.value).replace("'", '"')]
    }
    yield from docstring_blocks(ast.get_docstring(definition) or "", defaults)
    for name, text in variable_docstrings(inspect.getsource(kind)).items():
        yield f"**`{kind.__name__}.{name}`**\\\n{text}"
    for member in definition.body:
        if isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
            is_property = isinstance(vars(kind)[member.name], property | cached_property)
            yield from _function(f"{kind.__name__}.{member.name}", member, is_property)
