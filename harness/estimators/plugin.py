"""The model plugin behind an estimator: its options, their defaults, and whether it can be an estimator."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from ..fits.estimators import as_model
from ..interface.faults import InputError, listing
from ..interface.models import Kind, Model
from ..registry.discovery import Entry, Registry
from ..registry.sources import Source

NameOrFactory = str | Callable[..., object]


@dataclass(frozen=True)
class WrappedPlugin:
    reference: NameOrFactory
    """What the caller named it by. A pickle holds this."""
    entry: Entry

    @classmethod
    def find(cls, reference: NameOrFactory) -> "WrappedPlugin":
        if isinstance(reference, str):
            return cls(reference, Registry.of(None).entry("models", reference))
        if not callable(reference):
            raise InputError(f"expected a model's name or its class, and got a {type(reference).__name__} object.")
        name = getattr(reference, "__name__", "model")
        return cls(reference, Entry("models", name, reference, Source("the caller")))

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The declared default of each option, or None where it has no fixed one."""
        factory = self.entry.factory
        if isinstance(factory, type) and issubclass(factory, BaseModel):
            return {
                field.alias or name: None if field.is_required() or field.default_factory else field.default
                for name, field in factory.model_fields.items()
            }
        return {
            name: None if parameter.default is parameter.empty else parameter.default
            for name, parameter in inspect.signature(factory).parameters.items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }

    def value_in_effect(self, option: str, given: Mapping[str, Any]) -> Any:
        """The value of an `option` that is not among the `given`. It may depend on them, as it does on a preset."""
        factory = self.entry.factory
        if isinstance(factory, type) and issubclass(factory, BaseModel):
            fields = dict(zip(self.defaults, factory.model_fields, strict=True))
            try:
                return getattr(self._call_factory(given), fields[option])
            except InputError:
                pass  # scikit-learn expects a wrong value to be refused only by `fit`.
        return self.defaults[option]

    def make_model(self, options: Mapping[str, Any], kind: Kind) -> Model:
        """A new model. Raises `InputError` where it cannot learn this `kind` of target from `X` and `y` alone."""
        model, name = as_model(self._call_factory(options)), self.entry.name
        traits = model.traits
        needs = {
            "the test subjects' connectomes while it trains": traits.transductive,
            f"the phenotypes {listing(traits.columns)}": bool(traits.columns),
            "time series": traits.timeseries,
            "several views": traits.several_views,
        }
        if needed := " and ".join(need for need, applies in needs.items() if applies):
            raise InputError(
                f'"{name}" cannot be a scikit-learn estimator, because it needs {needed}. Run it in a benchmark.'
            )
        if kind not in traits.kinds:
            raise InputError(f'"{name}" takes no {kind} targets. Choose from {listing(traits.kinds)}.', key="kind")
        return model

    def _call_factory(self, options: Mapping[str, Any]) -> object:
        # A grid of parameters often holds NumPy's types, where the benchmarks file has Python's.
        plain = {
            option: value.tolist() if isinstance(value, np.ndarray | np.generic) else copy.deepcopy(value)
            for option, value in options.items()
        }
        return self.entry.make(plain)
