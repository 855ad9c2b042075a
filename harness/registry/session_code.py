"""A class or function from a Python session, as the value of a plugin's option."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from .object_fingerprint import ObjectFingerprint


@dataclass(frozen=True)
class SessionCode:
    """It stands in for the value until the plugin is made. Its text is its fingerprint, which the cache key holds."""

    fingerprint: ObjectFingerprint
    pickled: bytes = field(repr=False)
    original: object = field(default=None, repr=False)
    """Only the caller's process has it. Unpickling there would overwrite the methods of the caller's own classes."""

    def __reduce__(self) -> tuple[object, ...]:
        return SessionCode, (self.fingerprint, self.pickled)

    def __deepcopy__(self, copied: object) -> Self:
        return replace(self)

    def load(self) -> object:
        return pickle.loads(self.pickled) if self.original is None else self.original


def option_values(options: object) -> Iterator[object]:
    """Yield the values within all the tables and lists of `options`."""
    if isinstance(options, Mapping | list | tuple):
        for inner in options.values() if isinstance(options, Mapping) else options:
            yield from option_values(inner)
    else:
        yield options


def map_values(change: Callable[[Any], object], options: Any) -> Any:
    """Return `options` with `change` applied to the values within all its tables and lists."""
    if type(options) is dict:
        return {key: map_values(change, inner) for key, inner in options.items()}
    return [map_values(change, inner) for inner in options] if type(options) is list else change(options)


def with_code_loaded(options: Mapping[str, Any]) -> Mapping[str, Any]:
    loaded: dict[str, Any] = map_values(lambda one: one.load() if isinstance(one, SessionCode) else one, dict(options))
    return loaded
