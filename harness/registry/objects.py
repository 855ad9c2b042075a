"""Makes a plugin of a model or transform that was defined in a Python session, such as a notebook."""

import copy
import pickle
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from ..interface.faults import InputError
from .discovery import Category, Plugin
from .object_fingerprint import fingerprint_object
from .sources import PluginSource


@dataclass(frozen=True)
class _Copier:
    """A factory that gives a new copy of an object at each call, so that no fit sees the state of another."""

    pickled: bytes

    def __call__(self, **options: Any) -> object:
        made = pickle.loads(self.pickled)
        if isinstance(made, type):
            return made(**options)
        if options and isinstance(made, BaseModel):
            return type(made)(**{name: getattr(made, name) for name in made.model_fields_set} | options)
        return made.set_params(**options) if options else made


def plugin_of_object(category: Category, value: object) -> Plugin:
    """`value` is an object or its class. The options of its table replace the object's own."""
    import cloudpickle

    name = (value if isinstance(value, type) else type(value)).__name__
    try:
        value = _unfitted(value)
        pickled = cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"this {name} cannot be copied to a worker ({type(error).__name__}: {error}). Keep open files, locks "
            "and the like out of it, and out of the global variables that it uses."
        ) from error
    fingerprint, modules = fingerprint_object(value)
    source = PluginSource("this Python session", fingerprint=fingerprint, modules=modules)
    return Plugin(category, name, source, loaded=_Copier(pickled))


def _unfitted(value: object) -> object:
    """An estimator that the caller has fitted already would bring its test subjects' targets with it."""
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return copy.copy(value)
    from sklearn.base import clone

    return clone(value)
