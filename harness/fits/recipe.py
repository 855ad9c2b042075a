"""How to make a model anew, in any process."""

import copy
import glob
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ..interface.digests import digest
from ..interface.faults import InputError
from ..interface.models import Model, Traits
from ..interface.transforms import Transform
from ..registry.code import Code
from ..registry.discovery import Category, Entry, Registry
from ..registry.sources import Home, Source, places
from .estimators import as_model


@dataclass(frozen=True)
class Call:
    """A factory, by name, and its options."""

    source: Source
    name: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    model: Call
    transform: Call | None
    traits: Traits
    code: Code
    code_fingerprint: str

    @cached_property
    def fingerprint(self) -> str:
        calls = [(call.name, call.source.entry_point, call.options) for call in (self.model, self.transform) if call]
        return digest(calls, self.traits.environment, self.code_fingerprint)

    def make_model(self) -> Model:
        return as_model(_make("models", self.model))

    def make_transform(self) -> Transform | None:
        return as_transform(_make("transforms", self.transform)) if self.transform else None

    def with_options(self, values: Mapping[str, object]) -> "Recipe":
        return replace(self, model=replace(self.model, options=set_options(self.model.options, values)))


def as_transform(made: object) -> Transform:
    if not isinstance(made, Transform):
        raise InputError(f"its factory gave a {type(made).__name__}. It must give a harness.Transform.")
    return made


def set_options(options: Mapping[str, Any], values: Mapping[str, object]) -> dict[str, Any]:
    """A copy with each dotted key set. A number within a key is a position in a list."""
    result = copy.deepcopy(dict(options))
    for key in sorted(values, key=lambda key: [part.zfill(9) for part in key.split(".")]):
        holder: Any = result
        parts = key.split(".")
        for part, following in zip(parts, [*parts[1:], None], strict=True):
            new = copy.deepcopy(values[key]) if following is None else [] if following.isdigit() else {}
            place: Any = part
            if isinstance(holder, list) and part.isdigit() and (place := int(part)) <= len(holder):
                holder += [new] * (place == len(holder))
            elif isinstance(holder, dict):
                holder.setdefault(part, new)
            else:
                raise InputError(f'"{key}" is no place among the options. Check its spelling.')
            if following is None:
                holder[place] = new
            holder = holder[place]
    return result


def code_of(entries: list[Entry], made: list[object], options: object, home: Home) -> Code:
    """The plugins, the packages of what they made, and the files and modules that their options name."""
    files = tuple(entry.source.file for entry in entries if entry.source.file)
    modules = [entry.source.entry_point.partition(":")[0] for entry in entries]
    modules += [
        getattr(one, "__module__", "") or "" for one in (*(entry.factory for entry in entries), *map(type, made))
    ]
    texts = set(_texts(options))
    inputs = {file for text in texts for file in _named_files(text, home.folder)}
    modules += [text.replace(":", ".") for text in texts - inputs if "." in text or ":" in text]
    tops = {module.partition(".")[0] for module in modules} - {"harness", *sys.stdlib_module_names}
    packages = tuple(sorted(top for top in tops if top.isidentifier() and set(places(top)) - set(files)))
    within = {module for module in modules if module.partition(".")[0] in packages}
    return Code(packages, files, tuple(sorted(inputs)), tuple(sorted(within)))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(inner)


def _named_files(text: str, home: Path) -> list[str]:
    """The file that a text names, or those of its pattern, or those in its folder unless that holds the study."""
    try:
        if re.search(r"[*{]", text) and re.search(r"/|\.\w", text):
            found = glob.glob(re.sub(r"\{\w*\}", "*", text), recursive=True)  # noqa: PTH207  It may be absolute.
            return [file for file in found if Path(file).is_file()]
        if (path := Path(text)).is_dir() and not home.is_relative_to(path.resolve()):
            return [str(file) for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts]
        return [text] if path.is_file() else []
    except OSError:
        return []


@cache
def _registry(source: Source) -> Registry:
    return Registry([source])


def _make(category: Category, call: Call) -> object:
    return _registry(call.source).entry(category, call.name).make(copy.deepcopy(call.options))
