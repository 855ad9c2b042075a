"""One message for a fault that many files or subjects share."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from harness import Faults, InputError, listing

_PARTICULARS = re.compile(r'"[^"]*"|\S*[\d/]\S*')
"""The cells, numbers and paths in which two messages about the same fault differ."""


def refuse(errors: Mapping[Any, InputError], total: int, noun: str = "file") -> None:
    """Raise the errors of some of `total` places, if there are any. Each kind has one message, listing its places."""
    by_kind, faults = defaultdict(list), Faults()
    for place, error in errors.items():
        for fault in error.faults:
            by_kind[fault.key, _PARTICULARS.sub("", fault.message.replace(str(place), ""))].append(
                (place, fault.message)
            )
    for (key, _), ((place, message), *others) in by_kind.items():
        if key and len(errors) < total:
            message = f"{place} is unlike the other {noun}s, and may be damaged. If it is right: {message}"
        elif not key and str(place) not in message:
            message = f"{place}: {message}"
        if 0 < len(others) == total - 1:
            message += "" if key else f" The same holds for all {total:,} {noun}s."
        elif others:
            message += f" The same holds for {listing((other for other, _ in others), 30 if len(others) <= 30 else 3)}."
        faults.add(message, key)
    faults.raise_any()
