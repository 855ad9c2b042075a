"""The model plugin behind an estimator: its options, their defaults, and whether it can be an estimator."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from ..fits.estimators import as_model
from ..interface.faults import InputError, listing
from ..interface.models import Kind, Model
from ..registry.discovery import Plugin, Registry
from ..registry.sources import PluginSource

NameOrFactory = str | Callable[..., object]


@dataclass(frozen=True)
class WrappedPlugin:
    reference: NameOrFactory
    """What the caller named it by. A pickle holds this."""
    factory: Callable[..., object]
    plugin: Plugin = field(compare=False)

    @classmethod
    def find(cls, reference: NameOrFactory) -> "WrappedPlugin":
        if isinstance(reference, str):
            plugin = Registry.of(None).plugin("models", reference)
        elif callable(reference):
            name = getattr(reference, "__name__", "model")
            plugin = Plugin("models", name, PluginSource("the caller"), loaded=reference)
        else:
            raise InputError(f"expected a model's name or its class, and got a {type(reference).__name__} object.")
        return cls(reference, plugin.factory, plugin)

    @property
    def name(self) -> str:
        return self.plugin.name

    @cached_property
    def takes_any_option(self) -> bool:
        return self.plugin.option_names is None

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The declared default of each option, or None where it has no fixed one."""
        factory = self.factory
        if isinstance(factory, type) and issubclass(factory, BaseModel):
            return {
                one.alias or name: None if one.is_required() or one.default_factory else one.default
                for name, one in factory.model_fields.items()
            }
        return {
            name: None if parameter.default is parameter.empty else parameter.default
            for name, parameter in inspect.signature(factory).parameters.items()
            if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }

    def value_in_effect(self, option: str, given: Mapping[str, Any]) -> Any:
        """The value of an `option` that is not among the `given`. It may depend on them, as it does on a preset."""
        factory = self.factory
        if isinstance(factory, type) and issubclass(factory, BaseModel):
            fields = dict(zip(self.defaults, factory.model_fields, strict=True))
            try:
                return getattr(self._call_factory(given), fields[option])
            except InputError:
                pass  # scikit-learn expects a wrong value to be refused only by `fit`.
        return self.defaults[option]

    def make_model(self, options: Mapping[str, Any], kind: Kind) -> Model:
        """A new model. Raises `InputError` where it cannot learn this `kind` of target from `X` and `y` alone."""
        model, name = as_model(self._call_factory(options)), self.name
        traits = model.traits
        needs = {
            "the test subjects' connectomes while it trains": traits.transductive,
            f"the phenotypes {listing(traits.columns)}": bool(traits.columns),
            "time series": traits.timeseries,
            "the predictions of other models": bool(traits.members),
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
            option: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            for option, value in options.items()
        }
        return self.plugin.with_options(plain).make()
