"""A model's `each` key, which makes one model for each combination of some values."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from ..interface.faults import Faults, InputError, listing
from ..interface.limits import MAX_COMBINATIONS
from ..registry.objects import describe_object
from .dotted_keys import in_transform, set_options
from .keys import as_transform_tables


def combinations(each: object) -> list[tuple[dict[str, str], dict[str, Any]]]:
    """For each combination, its label for each key and its value for each key. The last key varies fastest."""
    if not isinstance(each, dict) or not (lists := dict(_flattened(each))):
        raise InputError('expected a table of lists, such as { view = ["aal", "cc200"] }.', key="each")
    faults = Faults()
    for key, values in lists.items():
        if not isinstance(values, list) or not values:
            faults.add(f"expected a list of the values to compare, and got {values!r:.80}.", f"each.{key}")
        elif repeated := [label for label, count in Counter(map(_label, values)).items() if count > 1]:
            faults.add(f"{listing(repeated)} is listed twice. Remove one.", f"each.{key}")
    faults.raise_any()
    if (count := math.prod(map(len, lists.values()))) > MAX_COMBINATIONS:
        raise InputError(
            f"it makes {count:,} models, and the limit is {MAX_COMBINATIONS:,}. List fewer values, or use `tune`.",
            key="each",
        )
    chosen = (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
    return [({key: _label(value) for key, value in values.items()}, values) for values in chosen]


def with_values(table: Mapping[str, Any], values: Mapping[str, Any]) -> Mapping[str, Any]:
    """A model's table with the `values` of one combination."""
    within = {key: value for key, value in values.items() if key.startswith("transform.")}
    table = set_options(table, {key: values[key] for key in values if key not in within}) if values else table
    if not within:
        return table
    try:
        steps = as_transform_tables(table.get("transform", []))
    except ValueError as error:
        raise InputError(f"{error}.", key="transform") from error
    for key, value in within.items():
        if (found := in_transform(key, len(steps))) is None:
            raise InputError("the model has no transform. Add one, or remove this key.", key=f"each.{key}")
        steps[found[0]] = set_options(steps[found[0]], {found[1]: value})
    return {**table, "transform": steps}


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted key without quotes as nested tables."""
    for key, value in table.items():
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _label(value: object) -> str:
    if isinstance(value, list):
        return "+".join(map(_label, value)) or "none"
    if isinstance(value, dict):
        parts = (_label(inner) if key == "plugin" else f"{key}={_label(inner)}" for key, inner in value.items())
        return " ".join(parts) or "none"
    if isinstance(value, str):
        # A model's name is published, and a folder's name may not be.
        return value.replace("\\", "/").rstrip("/").rpartition("/")[2] or value
    return str(value).lower() if isinstance(value, bool | int | float) else describe_object(value)
