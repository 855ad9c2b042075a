"""Keys such as "params.alpha" and "transform.0.shrinkage", as `each` and `tune` write them."""

import copy
from collections.abc import Mapping
from typing import Any

from ..interface.faults import InputError


def set_options(options: Mapping[str, Any], values: Mapping[str, object]) -> dict[str, Any]:
    """A copy with each dotted key set. A number within a key is a position in a list."""
    result = copy.deepcopy(dict(options))
    for key in sorted(values, key=lambda key: [part.zfill(9) for part in key.split(".")]):
        holder: Any = result
        parts = key.split(".")
        for part, following in zip(parts, [*parts[1:], None], strict=True):
            new = copy.deepcopy(values[key]) if following is None else [] if following.isdigit() else {}
            place: Any = part
            if isinstance(holder, list) and part.isdigit() and (place := int(part)) <= len(holder):
                holder += [new] * (place == len(holder))
            elif isinstance(holder, dict):
                holder.setdefault(part, new)
            else:
                raise InputError(f'"{key}" is no place among the options. Check its spelling.')
            if following is None:
                holder[place] = new
            holder = holder[place]
    return result


def in_transform(key: str, transforms: int) -> tuple[int, str] | None:
    """The position of the transform that a key points into, and the rest of the key. None for any other key."""
    first, _, rest = key.partition(".")
    if first != "transform" or not rest or not transforms:
        return None
    position, _, option = rest.partition(".")
    if position.isdigit() and option and int(position) < transforms:
        return int(position), option
    if transforms == 1 and not position.isdigit():
        return 0, rest
    raise InputError(
        f'"{key}" does not say which option of which transform is meant. Write the transform\'s position, counted '
        f'from 0, as "transform.{transforms - 1}.{option or position}".'
    )
