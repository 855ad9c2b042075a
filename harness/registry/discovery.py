"""Collects the names that plugins offer. A broken plugin harms only what uses it."""

import contextlib
import copy
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

import pluggy
from pydantic import BaseModel, ValidationError

from ..interface import hooks
from ..interface.faults import Faults, InputError, suggest
from ..interface.validation import as_input_error
from .session_code import with_code_loaded
from .sources import PluginSource, Project, installed_sources

Category = Literal["models", "datasets", "metrics", "comparators", "transforms", "splits", "split_files"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
_HOOKS = {f"harness_{category}": category for category in CATEGORIES}


@dataclass(frozen=True)
class Plugin:
    """A factory under its name, with the options that it is called with. It can be sent to a worker."""

    category: Category
    name: str
    source: PluginSource
    options: Mapping[str, Any] = field(default_factory=dict)
    loaded: Callable[..., object] | None = field(default=None, compare=False, repr=False)
    """The factory. Another process imports it for itself, unless it holds an object from a Python session."""

    def __reduce__(self) -> tuple[object, ...]:
        sent = self.loaded if self.source.fingerprint else None
        return Plugin, (self.category, self.name, self.source, self.options, sent)

    @property
    def factory(self) -> Callable[..., object]:
        return self.loaded or _registry_of(self.source).plugin(self.category, self.name).factory

    @property
    def option_names(self) -> tuple[str, ...] | None:
        """None where it takes any."""
        if isinstance(self.factory, type) and issubclass(self.factory, BaseModel):
            return tuple(one.alias or name for name, one in self.factory.model_fields.items())
        try:
            parameters = inspect.signature(self.factory).parameters.values()
        except (TypeError, ValueError):
            return None
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return None
        return tuple(parameter.name for parameter in parameters if parameter.kind is not parameter.VAR_POSITIONAL)

    def with_options(self, options: Mapping[str, Any]) -> "Plugin":
        return replace(self, options=options)

    def make(self) -> object:
        """Call the factory. Whatever it objects to is a fault in the options."""
        faults, valid = Faults(), self.option_names
        # A model may change its options as it fits. Those of a dataset may be large arrays.
        options = self.options if self.category == "datasets" else copy.deepcopy(self.options)
        unknown = [] if valid is None else [option for option in options if option not in valid]
        for option in unknown:
            faults.add(f'"{self.name}" has no such option. {suggest(option, valid or ())}', option)
        with faults.at():
            try:
                known = {option: value for option, value in options.items() if option not in unknown}
                made = self.factory(**with_code_loaded(known))
            except InputError:
                raise
            except ValidationError as error:
                raise as_input_error(error, self.factory) from error
            except (Exception, SystemExit) as error:
                raise InputError(f'"{self.name}" from {self.source.label} cannot be made: {_reason(error)}') from error
        faults.raise_any()
        return made


class Registry:
    def __init__(self, sources: Iterable[PluginSource]) -> None:
        self.broken: dict[PluginSource, str] = {}
        """Why each plugin that failed to load did so."""
        self._claims: dict[Category, dict[str, list[Plugin]]] = {category: {} for category in CATEGORIES}
        for source in sources:
            try:
                # Standard output is for results.
                with contextlib.redirect_stdout(sys.stderr):
                    plugins = _plugins(source)
            except (Exception, SystemExit) as error:
                self.broken[source] = _reason(error) + _place(error, source)
                continue
            for plugin in plugins:
                self._claims[plugin.category].setdefault(plugin.name, []).append(plugin)

    @classmethod
    def of(cls, project: Project | None = None) -> "Registry":
        """The installed plugins and the local ones. Call it within `project.entered()`."""
        return cls([*installed_sources(), *(project.sources if project else ())])

    def claims(self, category: Category) -> Mapping[str, list[Plugin]]:
        """By name, in order. More than one plugin for a name is a conflict."""
        return dict(sorted(self._claims[category].items()))

    def plugin(self, category: Category, name: str, also: Iterable[str] = ()) -> Plugin:
        """`also` are further names that the user may have meant."""
        claims, kind = self._claims[category].get(name, []), category[:-1].replace("_", " ")
        if len(claims) > 1:
            both = " and ".join(claim.source.label for claim in claims)
            raise InputError(f'the {kind} name "{name}" is claimed by {both}. Rename it in one, or remove one.')
        if not claims:
            broken = "".join(
                f"\n  The plugin {source.label} failed to load: {why}" for source, why in self.broken.items()
            )
            nearest = suggest(name, [*self.claims(category), *also])
            raise InputError(f'no {kind} is named "{name}". {nearest}{broken}')
        return claims[0]


@cache
def _registry_of(source: PluginSource) -> Registry:
    return Registry([source])


def _plugins(source: PluginSource) -> list[Plugin]:
    manager = pluggy.PluginManager("harness")
    manager.add_hookspecs(hooks)
    plugin = source.load()
    try:
        manager.register(plugin, source.label)
    except pluggy.PluginValidationError as error:
        raise InputError(
            "one of its hooks takes arguments, or is a generator. Write it as a plain function."
        ) from error
    _check_hooks(plugin, [caller.name for caller in manager.get_hookcallers(plugin) or ()])
    plugins = []
    for hook, category in _HOOKS.items():
        for factories in getattr(manager.hook, hook)():
            if not isinstance(factories, Mapping) or not all(map(callable, factories.values())):
                raise InputError(f'{hook} must return names and factories, as {{"name": AClass}}, with no instances.')
            plugins += [Plugin(category, str(name), source, loaded=factory) for name, factory in factories.items()]
    return plugins


def _check_hooks(plugin: object, marked: list[str]) -> None:
    """pluggy passes over a hook that is misspelt or unmarked, and its names would vanish without a word."""
    functions = [name for name, _ in inspect.getmembers(plugin, inspect.isroutine)]
    nearest = {name: get_close_matches(name, _HOOKS, n=1, cutoff=0.9) for name in functions}
    alike = [name for name in functions if set(nearest[name]) - set(marked)]
    for name in marked + alike:
        if name not in _HOOKS:
            raise InputError(f'there is no hook "{name}". {suggest(name, _HOOKS)}')
        if name not in marked:
            raise InputError(f"{name} is not marked as a hook. Put @harness.hookimpl above it.")
    if not marked:
        raise InputError("it has no hook. Write a function such as harness_models, under @harness.hookimpl.")


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _place(error: BaseException, source: PluginSource) -> str:
    """The last line of the plugin's own code that ran. A syntax error gives its own."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, package = Path(frame.f_code.co_filename), frame.f_globals.get("__name__", "").partition(".")[0]
        if file == source.file or (source.package and package == source.package):
            return f" ({file.name}, line {line})"
    return ""
