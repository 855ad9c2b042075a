"""Phrases that several plugins' descriptions share."""

from collections.abc import Iterable

from harness import Usage


def listed(items: Iterable[object]) -> str:
    """Such as "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def plain(number: float) -> str:
    """Such as "0.00001" and "1,000,000", and with an exponent only beyond those."""
    return f"{number:,.12f}".rstrip("0").rstrip(".") if number == 0 or 1e-6 <= abs(number) < 1e7 else f"{number:g}"


def on_classes(usage: Usage, criterion: str) -> list[str]:
    """For a model that regresses on the codes of classes."""
    counts = {len(target.classes) for target in usage.targets}
    two = (
        "Two classes were coded as 0 and 1, and separated by the threshold that gave the best "
        f"{criterion.replace('-', ' ')} on the inner validation subjects."
    )
    more = "More than two classes were fitted one against the rest, and the highest score gave the class."
    return [two] * (2 in counts) + [more] * (max(counts, default=0) > 2)
