"""Mistakes in what the user gave us, gathered so that all are reported at once."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

_MOST_CHOICES = 12
_WORD = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?|[^\w\s.-]|(?<![^\W_])-|-(?![^\W_])")
"""Letters, a number or a sign. What only joins them makes no difference."""


@dataclass(frozen=True)
class Fault:
    """What is wrong, and the dotted key of the benchmarks file that it is about."""

    message: str
    key: str = ""

    def __str__(self) -> str:
        return f"{self.key}: {self.message}" if self.key else self.message


class InputError(Exception):
    """Bad input. The command prints each fault, with no traceback, and exits 2.

    A plugin gives `key` as the name of its own option; the core adds the table and the file.
    """

    def __init__(self, *faults: str | Fault, key: str = "") -> None:
        parsed = (Fault(fault) if isinstance(fault, str) else fault for fault in faults)
        self.faults = tuple(Fault(f.message, ".".join(filter(None, (key, f.key)))) for f in parsed)
        super().__init__(*self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class Faults:
    """Collects the `InputError`s of independent checks."""

    def __init__(self) -> None:
        self._found: list[Fault] = []

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, message: str, key: str = "") -> None:
        self._found.append(Fault(message, key))

    @contextmanager
    def at(self, key: str = "") -> Iterator[None]:
        """Record an `InputError` from the block under `key`, and carry on after the block."""
        try:
            yield
        except InputError as error:
            self._found.extend(InputError(*error.faults, key=key).faults)

    def raise_any(self) -> None:
        """Raise one `InputError` with all the faults, if there are any."""
        if self._found:
            raise InputError(*dict.fromkeys(self._found))

    def keep_only(self, *keys: str) -> None:
        """Forget the faults that are not under one of these `keys`."""
        self._found = [one for one in self._found if f"{one.key}.".startswith(tuple(f"{key}." for key in keys))]


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that gives the one valid name of which `name` is a misspelling, or else the valid names.

    A name that merely looks alike may mean something else, as `r` and `r2` do, or `groups` and `subgroups`.
    """
    options, typed = list(dict.fromkeys(valid)), _words(name)
    words = {option: _words(option) for option in options}
    same = [option for option in options if "".join(words[option]) == "".join(typed)]
    if len(meant := same or [option for option in options if _is_slip(typed, words[option])]) == 1:
        return f'Did you mean "{meant[0]}"?'
    if len(options) > _MOST_CHOICES:
        by_lowercase = {option.lower(): option for option in options}
        nearest = get_close_matches(name.lower(), by_lowercase, _MOST_CHOICES, 0.4)
        options = list(dict.fromkeys([*meant, *(by_lowercase[one] for one in nearest), *options]))
    return f"Choose from {listing(options, _MOST_CHOICES)}." if options else "There are none to choose from."


def _words(name: str) -> list[str]:
    # A number is fenced off, so that 1_12 and 11_2 differ when their words are joined.
    return [f"<{word.lstrip('0')}>" if word[0].isdigit() else word for word in _WORD.findall(name.casefold())]


def _is_slip(typed: list[str], meant: list[str]) -> bool:
    """Whether one word has one typing error. The shorter the word, the fewer errors leave its meaning safe."""
    differing = [pair for pair in zip(typed, meant, strict=False) if pair[0] != pair[1]]
    if len(typed) != len(meant) or len(differing) != 1 or not "".join(differing[0]).isalpha():
        return False
    short, long = sorted(differing[0], key=len)
    at = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if at == 0 or len(short) < 2:
        return False
    if len(short) == len(long):
        swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
        return swapped or (len(short) > 6 and short[at + 1 :] == long[at + 1 :])
    return short[at:] == long[at + 1 :] and (len(short) > 4 or long[at] == long[at - 1] or long[at:] == "s")


def listing(names: Iterable[object], most: int = 5) -> str:
    """The first `most` names in quotes, and a count of the others."""
    quoted = [f'"{name}"' for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")
