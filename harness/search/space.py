"""The dimensions of a search, as written in `tune.space`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeGuard

from pydantic import BeforeValidator, model_validator

from ..interface.options import Options

Method = Literal["tpe", "random", "hord"]
# In perf/searches.py it beats TPE on the test functions, and is level with it on ABIDE.
DEFAULT_METHOD: Method = "hord"

_EDGE_SHARE = 0.05


def _is_number(value: object) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _range_end(value: object) -> object:
    """Check an end of a range before pydantic does, which would report one mistake for both int and float."""
    if not _is_number(value) or not math.isfinite(value):
        raise ValueError(f"expected a finite number, and got {value!r}")
    return value


class Range(Options):
    """The numbers from `low` to `high`, both included. If both ends are whole numbers, only whole numbers are tried."""

    low: Annotated[int | float, BeforeValidator(_range_end)]
    high: Annotated[int | float, BeforeValidator(_range_end)]
    log: bool = False

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"the range from {self.low} to {self.high} is empty. Make low less than high")
        if self.log and self.low <= 0:
            raise ValueError(f"a log range cannot start at {self.low}. Make low positive, or leave out log")
        if not math.isfinite(self.high - self.low):
            raise ValueError("the range is too wide to compute with. Move its ends closer")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def at_edge(self, value: object) -> bool:
        """Whether `value` lies within 5% of either end, on the range's own scale."""
        if not _is_number(value):
            return False
        low, position, high = (math.log(x) if self.log else x for x in (self.low, value, self.high))
        return min(position - low, high - position) <= _EDGE_SHARE * (high - low)

    def extremes(self) -> tuple[object, ...]:
        """Return the values that are checked before the search, to make sure that every trial is valid."""
        return (self.low, self.high) if self.whole else (float(self.low), float(self.high))


class Choices(Options):
    """A list of values, which may themselves be lists or tables. The search treats them as unordered."""

    choices: tuple[Any, ...]

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not self.choices:
            raise ValueError("choices is empty. List the values to try")
        return self

    def at_edge(self, value: object) -> bool:
        """Whether `value` is the least or the greatest of three or more numbers."""
        graded = len(self.choices) > 2 and all(map(_is_number, self.choices))
        return graded and value in (min(self.choices), max(self.choices))

    def extremes(self) -> tuple[object, ...]:
        """Return the values that are checked before the search, to make sure that every trial is valid."""
        return self.choices


def _dimension(value: object) -> Range | Choices:
    """Decide first whether this is a range or choices, so that a mistake is reported for only that kind."""
    if isinstance(value, Range | Choices):
        return value
    if not isinstance(value, Mapping):
        raise ValueError("expected a range, as { low = 0.1, high = 10.0 }, or a list, as { choices = [1, 2] }")
    if value and all(isinstance(inner, Mapping) for inner in value.values()):
        raise ValueError('expected a range or choices. Put a name that has a dot in quotes, as "params.alpha"')
    return (Range if value.keys() & Range.model_fields and "choices" not in value else Choices).model_validate(value)


Dimension = Annotated[Range | Choices, BeforeValidator(_dimension)]
