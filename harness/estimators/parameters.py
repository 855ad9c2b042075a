"""Presents a plugin's options as the parameters of a scikit-learn estimator."""

import keyword
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import Parameter, Signature
from typing import Any, ClassVar, Self

from pydantic import PositiveInt, ValidationError
from sklearn.base import BaseEstimator

from ..interface.faults import InputError, suggest
from ..interface.models import Device
from ..interface.options import Options
from ..interface.validation import as_input_error
from .plugin import WrappedPlugin


class FitResources(Options):
    """The parameters that say where a fit runs."""

    device: Device = "cpu"
    threads: PositiveInt = 1


_OWN_PARAMETERS = {"random_state": None, **dict(FitResources())}


class EstimatorError(InputError, ValueError):
    """Bad input to an estimator. scikit-learn's tools expect a `ValueError`."""


@contextmanager
def as_value_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise EstimatorError(*error.faults) from None


class PluginParameters(BaseEstimator):  # type: ignore[misc]
    """Only the parameters that the caller has set are stored, and only those reach the plugin.

    Otherwise each default would count as a choice, and would override a preset.
    """

    _plugin: ClassVar[WrappedPlugin]

    @classmethod
    def subclass_for(cls, plugin: WrappedPlugin) -> type[Self]:
        """A class named after the plugin. scikit-learn reads the parameters from its constructor's signature."""
        if taken := [option for option in plugin.defaults if hasattr(cls, option)]:
            raise InputError(
                f'"{plugin.name}" cannot be a scikit-learn estimator, because its option "{taken[0]}" has the '
                "name of an estimator's method. Give the option another name."
            )

        def __init__(self: Self, **parameters: Any) -> None:
            self.__dict__.update(parameters)

        declared = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=default)
            for name, default in (_OWN_PARAMETERS | plugin.defaults).items()
            if name.isidentifier() and not keyword.iskeyword(name)
        ]
        vars(__init__)["__signature__"] = Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *declared])
        members = {"__init__": __init__, "__doc__": plugin.factory.__doc__, "__module__": cls.__module__}
        return type(plugin.name, (cls,), members | {"_plugin": plugin})

    def __getattr__(self, name: str) -> Any:
        if name in self._plugin.defaults:
            return self._plugin.value_in_effect(name, self._given_options())
        if name in _OWN_PARAMETERS:
            return _OWN_PARAMETERS[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every parameter, with the value that a fit would use."""
        found: dict[str, Any] = super().get_params(deep)
        others = [name for name in (*self._plugin.defaults, *self._given_options()) if name not in found]
        return found | {name: getattr(self, name) for name in others}

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. An unknown name is refused at once, and a wrong value by `fit`."""
        valid = [*self._plugin.defaults, *_OWN_PARAMETERS]
        unknown = [name for name in parameters if name.partition("__")[0] not in valid]
        if unknown and not self._plugin.takes_any_option:
            with as_value_errors():
                advice = suggest(unknown[0], valid)
                raise InputError(f'"{self._plugin.name}" has no such option. {advice}', key=unknown[0])
        self.__dict__.update({name: parameters[name] for name in unknown})
        super().set_params(**parameters)
        return self

    def __sklearn_clone__(self) -> Self:
        clone: Self = super().__sklearn_clone__()
        for name in self._plugin.defaults.keys() - vars(self).keys():
            delattr(clone, name)
        return clone

    def _resources(self) -> FitResources:
        """A plugin's own option of the same name is left to the plugin."""
        names = FitResources.model_fields.keys() - self._plugin.defaults.keys()
        try:
            return FitResources(**{name: getattr(self, name) for name in names})
        except ValidationError as error:
            raise as_input_error(error, FitResources) from error

    def _given_options(self) -> dict[str, Any]:
        """The plugin's options that the caller has set."""
        takes_any = self._plugin.takes_any_option
        return {
            name: value
            for name, value in vars(self).items()
            if name in self._plugin.defaults or (takes_any and name == name.strip("_") and name not in _OWN_PARAMETERS)
        }
