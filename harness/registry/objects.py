"""Makes a plugin of a model or transform that was defined in a Python session, such as a notebook."""

import contextlib
import copy
import pickle
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeGuard

from pydantic import BaseModel

from ..interface.faults import InputError, listing
from .code import is_local
from .discovery import Category, Plugin
from .object_fingerprint import ObjectFingerprint, fingerprint_object
from .session_code import SessionCode, map_values
from .sources import PluginSource

_LONGEST_DESCRIPTION = 60


@dataclass(frozen=True)
class _Copier:
    """A factory that gives a new copy of an object at each call, so that no fit sees the state of another."""

    pickled: bytes
    original: object = None
    """Only the caller's process has it. Unpickling there would overwrite the methods of the caller's own classes."""

    def __reduce__(self) -> tuple[object, ...]:
        return _Copier, (self.pickled,)

    def __call__(self, **options: Any) -> object:
        made: Any = pickle.loads(self.pickled) if self.original is None else copy.deepcopy(self.original)
        if isinstance(made, type):
            return made(**options)
        if options and isinstance(made, BaseModel):
            return type(made)(**{name: getattr(made, name) for name in made.model_fields_set} | options)
        return made.set_params(**options) if options else made


def plugin_of_object(category: Category, value: object) -> Plugin:
    """`value` is an object or its class. The options of its table replace the object's own."""
    value, pickled, (fingerprint, modules, texts) = _packed(value)
    source = PluginSource("this Python session", fingerprint=fingerprint, modules=modules, texts=texts)
    return Plugin(category, _name(value), source, loaded=_Copier(pickled, value))


def with_code_packed(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """With each class and function among the `options` made ready for the cache key and the workers."""

    def packed(value: object) -> object:
        if not is_code(value):
            return value
        _, pickled, fingerprint = _packed(value)
        return SessionCode(fingerprint, pickled, value)

    return {key: map_values(packed, value) for key, value in options.items()}


def is_code(value: object) -> TypeGuard[type | FunctionType]:
    return isinstance(value, type | FunctionType)


def _name(value: object) -> str:
    return (value if is_code(value) else type(value)).__name__


def _packed(value: object) -> tuple[object, bytes, ObjectFingerprint]:
    """An unfitted copy of the value, its pickle and its fingerprint."""
    import cloudpickle

    name = _name(value)
    try:
        value = _unfitted(value)
        with _own_modules_by_value() as by_value:
            pickled = cloudpickle.dumps(value)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"this {name} cannot be copied to a worker ({type(error).__name__}: {error}). Keep open files, locks "
            "and the like out of it, and out of the global variables that it uses."
        ) from error
    return value, pickled, fingerprint_object(value, by_value)


def describe_object(value: object) -> str:
    """For publishing: its class, with a scikit-learn estimator's parameters where those are a few plain values."""
    name = _name(value)
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return name
    is_plain = all(isinstance(one, bool | int | float | str | None) for one in value.get_params().values())
    text = repr(value) if is_plain else ""
    return text if text.startswith(f"{name}(") and len(text) <= _LONGEST_DESCRIPTION and "/" not in text else name


@contextlib.contextmanager
def _own_modules_by_value() -> Iterator[set[str]]:
    """Within the block, the user's own modules are pickled as the session has them. It gives their names.

    A worker would otherwise import them from disk, and miss a setting that was changed since, or see a newer file.
    """
    import cloudpickle

    own = {name: module for name, module in list(sys.modules.items()) if _is_own_module(name, module)}
    added = [module for name, module in own.items() if name not in cloudpickle.list_registry_pickle_by_value()]
    with contextlib.ExitStack() as stack:
        for module in added:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield set(own)


def _is_own_module(name: str, module: object) -> bool:
    """Whether it is a single file that is not installed. A package is always imported from disk."""
    if "." in name or name == "__main__" or not isinstance(module, ModuleType) or module.__name__ != name:
        return False
    file = vars(module).get("__file__") or ""
    return file.endswith(".py") and "__path__" not in vars(module) and is_local(Path(file))


def _unfitted(value: object) -> object:
    """An estimator that the caller has fitted already would bring its test subjects' targets with it."""
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return copy.deepcopy(value)
    from sklearn.base import clone
    from sklearn.frozen import FrozenEstimator

    made = clone(value)
    parts, copies = ({"": one, **one.get_params()} for one in (value, made))
    if any(isinstance(part, FrozenEstimator) for part in parts.values()):
        raise InputError("it holds a FrozenEstimator, which may have been fitted to the test subjects. Remove that.")
    for name, part in parts.items():
        own, copied = (getattr(one, "__dict__", {}) for one in (part, copies.get(name)))
        is_estimator = hasattr(part, "get_params") and not isinstance(part, type)
        if is_estimator and (lost := [key for key in own.keys() - copied.keys() if key == key.strip("_")]):
            raise InputError(
                f"its {type(part).__name__} has the attribute {listing(sorted(lost))}, which a new copy would lack. "
                "Make that a parameter of its __init__, or give an object that has not been fitted."
            )
    return made
