"""The pages on the keys of the benchmarks file and on the built-in plugins' options."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import PlainValidator
from pydantic.fields import FieldInfo

from harness import Options
from harness.registry.discovery import Category, Registry
from harness.spec import keys
from harness_plugins.models.networks.network import Network
from harness_plugins.models.networks.options import TrainedModel

from .markdown import as_toml, entries, summary, table, variable_docstrings

TABLES: dict[str, type[Options]] = {
    "Top level": keys.TopLevel,
    "Every dataset": keys.DatasetKeys,
    "Every model": keys.ModelKeys,
    "Benchmarks": keys.Benchmark,
    "`split`": keys.SplitKeys,
    "`tune`": keys.Tuning,
    "`permutations`": keys.Permutations,
}
INTRODUCTIONS: dict[Category, str] = {
    "datasets": "Each also takes [the keys of every dataset](keys.md#every-dataset). "
    "[Datasets](../datasets.md) says which files each one reads.",
    "models": "Each also takes [the keys of every model](keys.md#every-model). "
    "[The manual's contents](../index.md#the-models) lead to the method of each.",
    "transforms": "Write them in a model's `transform`. [Transforms](../transforms.md) gives the methods.",
    "splits": "Write them in a benchmark's [`split`](keys.md#split). "
    "[Choosing a test](../choosing-a-test.md) compares the designs.",
}
SHARED: dict[type[Options], str] = {TrainedModel: "Training options", Network: "Network options"}
"""Base classes with so many options that they are listed once, under these headings."""
_NOUNS = {bool: "`true` or `false`", int: "whole number", float: "number", str: "text", Path: "path"}
_BOUNDS = {"ge": "from", "gt": "above", "le": "up to", "lt": "to below"}


def keys_page() -> Iterator[str]:
    yield "# Keys of the benchmarks file"
    yield "[The benchmarks file](../benchmarks.md) shows how these fit together. A list of one needs no brackets."
    for heading, kind in TABLES.items():
        yield from (f"## {heading}", inspect.cleandoc(kind.__doc__ or ""), _options(kind, kind.model_fields, "key"))


def plugins_page(category: Category) -> Iterator[str]:
    yield from (f"# Options of the {category}", INTRODUCTIONS[category])
    for name, factory in built_in(category).items():
        yield from (f"## `{name}`", summary(inspect.cleandoc(factory.__doc__ or "")))
        if isinstance(factory, type) and issubclass(factory, Options):
            yield from _plugin(factory)
        else:
            yield table(["option", "meaning"], [[f"`{key}`", text] for key, text in options_of(factory).items()])
    if category == "models":
        for base, heading in SHARED.items():
            yield from (f"## {heading}", _options(base, _declared(base, SHARED.keys() - {base})))


def built_in(category: Category) -> dict[str, Callable[..., Any]]:
    claims = Registry.of(None).claims(category)
    return {
        name: plugin.factory
        for name in sorted(claims)
        for plugin in claims[name]
        if plugin.factory.__module__.startswith("harness_plugins.")
    }


def options_of(factory: Callable[..., Any]) -> dict[str, str]:
    """Each option's description: that of its `Field`, or else the docstring that follows it. It may be empty."""
    if not (isinstance(factory, type) and issubclass(factory, Options)):
        described = entries(inspect.getdoc(factory) or "")
        return {name: described.get(name, "") for name in inspect.signature(factory).parameters}
    written: dict[str, str] = {}
    for base in reversed(_bases(factory)):
        written |= variable_docstrings(inspect.getsource(base))
    return {name: field.description or written.get(name, "") for name, field in factory.model_fields.items()}


def _plugin(kind: type[Options]) -> Iterator[str]:
    shared = [base for base in SHARED if issubclass(kind, base)]
    yield _options(kind, _declared(kind, shared)) or "It has no options of its own."
    if shared:
        links = (f"[{SHARED[base].lower()}](#{SHARED[base].lower().replace(' ', '-')})" for base in shared)
        yield f"It also takes the {' and the '.join(links)}. Where this table has one of those, its default applies."


def _bases(kind: type[Options]) -> list[type[Options]]:
    return [base for base in kind.__mro__ if issubclass(base, Options)]


def _declared(kind: type[Options], apart_from: Iterable[type[Options]]) -> list[str]:
    """The options that `kind` and its bases declare, its own first."""
    bases = [base for base in _bases(kind) if base not in set(apart_from)]
    names = (name for base in bases for name in inspect.get_annotations(base) if name in kind.model_fields)
    return list(dict.fromkeys(names))


def _options(kind: type[Options], names: Iterable[str], heading: str = "option") -> str:
    described, fields = options_of(kind), kind.model_fields
    rows = [
        [f"`{name}`", _takes(fields[name].annotation, fields[name].metadata), _default(fields[name]), described[name]]
        for name in names
    ]
    return table([heading, "takes", "default", "meaning"], rows)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or isinstance(field.default, Options) or field.default in (None, (), {}):
        return ""
    return f"`{as_toml(field.default)}`"


def _takes(annotation: Any, constraints: Iterable[object] = ()) -> str:
    """The values that a type allows, in words."""
    origin, arguments, constraints = get_origin(annotation), get_args(annotation), list(constraints)
    if any(isinstance(one, PlainValidator) for one in constraints):
        return ""  # The type is that of the parsed value, so only the description can say what to write.
    if origin is Annotated:
        nested = (one.metadata if isinstance(one, FieldInfo) else [one] for one in arguments[1:])
        return _takes(arguments[0], [*constraints, *(one for some in nested for one in some)])
    if origin is Literal:
        return ", ".join(f"`{as_toml(one)}`" for one in arguments)
    if origin in (Union, UnionType):
        choices = (_takes(one, constraints) for one in arguments if one is not NoneType)
        return " or ".join(dict.fromkeys(filter(None, choices)))
    if origin is tuple:
        return f"list of {_takes(arguments[0])}" if get_origin(arguments[0]) is Literal else "list"
    if annotation in _NOUNS:
        return f"{_NOUNS[annotation]}{_range(constraints)}"
    kind = origin or annotation
    return "table" if isinstance(kind, type) and (issubclass(kind, Options) or hasattr(kind, "items")) else "object"


def _range(constraints: list[object]) -> str:
    bounds = ((words, getattr(one, name, None)) for name, words in _BOUNDS.items() for one in constraints)
    # Higher bounds only guard against overflow.
    return "".join(f" {words} {bound:,}" for words, bound in bounds if bound is not None and bound < 1e8)
