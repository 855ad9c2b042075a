"""Fingerprints an object by its values, and by the code of those classes and functions that no file holds."""

import dis
import functools
import inspect
import io
import os
import pickle
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from pydantic import BaseModel

from ..interface.digests import digest

_LONGEST_PATH = 1_000


class ObjectFingerprint(NamedTuple):
    digest: str
    modules: tuple[str, ...]
    """The modules that it refers to, whose files count too."""
    texts: tuple[str, ...]
    """Its texts that could be paths."""


def fingerprint_object(value: object, by_value: Collection[str] = ()) -> ObjectFingerprint:
    """`by_value` names the modules that count as the session has them, and not by their files.

    An object that cannot be fingerprinted gets a random fingerprint, so that its fits are never found in the cache.
    """
    describer = _Describer(stream := io.BytesIO(), {"__main__", *by_value})
    try:
        describer.dump(value)
    except Exception:
        return ObjectFingerprint(os.urandom(16).hex(), (), ())
    return ObjectFingerprint(
        digest(stream.getvalue()), tuple(sorted(describer.modules)), tuple(sorted(describer.texts))
    )


class _Describer(pickle.Pickler):
    """Writes what pickle would, but with the content of each class and function that cannot be imported.

    cloudpickle does that too, but adds file names and random numbers, which differ in each session.
    """

    def __init__(self, stream: io.BytesIO, by_value: Collection[str]) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()
        self.texts: set[str] = set()
        self._by_value = by_value
        self._described: dict[int, tuple[int, object]] = {}

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, str | PurePath) and len(text := str(value)) < _LONGEST_PATH and re.search(r"[./\\]", text):
            self.texts.add(os.path.expanduser(text))  # noqa: PTH111  It never raises.
        # The order of a set of strings differs in each session.
        is_words = type(value) in (set, frozenset) and all(type(one) is str for one in value)
        return (type(value).__name__, *sorted(value)) if is_words else None

    def reducer_override(self, value: Any) -> Any:
        parts = self._parts(value)
        return NotImplemented if parts is None else (tuple, (parts,))

    def _parts(self, value: Any) -> list[object] | None:
        if isinstance(value, ModuleType) and value.__name__ not in self._by_value:
            if value.__spec__ is None:
                raise TypeError("no file holds this module")
            self.modules.add(value.__name__)
            return [value.__name__]
        if isinstance(value, CodeType):
            return [getattr(value, f"co_{part}") for part in _CODE_PARTS]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, classmethod | staticmethod):
            return [type(value).__name__, value.__func__]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if not isinstance(value, type | FunctionType | ModuleType):
            # A decorated function, such as one with a cache, would be written as its name alone.
            is_wrapper = callable(value) and hasattr(value, "__wrapped__") and not self._is_importable(value)
            return [type(value).__name__, value.__wrapped__] if is_wrapper else None
        if not isinstance(value, ModuleType) and self._is_importable(value):
            self.modules.add(value.__module__)
            return None
        if id(value) in self._described:  # It refers to itself.
            return [self._described[id(value)][0]]
        self._described[id(value)] = len(self._described), value
        if isinstance(value, ModuleType):
            return [{name: member for name, member in vars(value).items() if not name.startswith("__")}]
        return _class_parts(value) if isinstance(value, type) else self._function_parts(value)

    def _is_importable(self, value: Any) -> bool:
        return value.__module__ not in self._by_value and _is_importable(value)

    def _function_parts(self, function: FunctionType) -> list[object]:
        instructions = list(_instructions(function.__code__))
        self.modules.update(step.argval for step in instructions if step.opname == "IMPORT_NAME")
        if any(step.argval == "estimator" for step in instructions):  # It may be `harness.estimator`.
            self.modules.add("harness.estimators")
        names = sorted({step.argval for step in instructions if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")})
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, used, closure, vars(function)]


_CODE_PARTS = "code", "consts", "names", "varnames", "freevars", "argcount", "kwonlyargcount", "exceptiontable"


def _is_importable(value: Any) -> bool:
    module = sys.modules.get(value.__module__)
    if value.__module__ == "builtins":
        return True
    if getattr(module, "__spec__", None) is None:
        return False
    try:
        return functools.reduce(getattr, value.__qualname__.split("."), module) is value
    except AttributeError:
        return False


def _class_parts(kind: type) -> list[object]:
    """Without what Python, pydantic and scikit-learn derive from the rest, and store under names of their own."""
    members = {
        name: member
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType) or not (name.startswith(("__", "_abc_")) or _is_descriptor(member))
    }
    fields = kind.model_fields.items() if issubclass(kind, BaseModel) else ()
    defaults = {name: (one.default, one.default_factory) for name, one in fields if not one.is_required()}
    private = getattr(kind, "__private_attributes__", {})
    return [kind.__qualname__, kind.__bases__, members, defaults, private]


def _is_descriptor(member: object) -> bool:
    """Whether it only gives access to a slot."""
    return inspect.ismemberdescriptor(member) or inspect.isgetsetdescriptor(member)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        yield from _instructions(constant) if isinstance(constant, CodeType) else ()
