"""Values that lie far outside the bulk of a column: codes for "no answer", and slipped decimal points.

Distance alone cannot tell them from the tail of a skewed measure such as income. So a value must also be cut off from
the others by a gap that is wide on a logarithmic scale, where such tails are short.
"""

import numpy as np

from ..interface.arrays import Floats

NINES = (-9, *(sign * (10**digits - 1) for digits in range(2, 10) for sign in (-1, 1)))
_CODES = [-7, -8] + [
    sign * code
    for digits in range(2, 10)
    for code in (*(int(digit * digits) for digit in "5678"), *range(10**digits - 5, 10**digits - 1), 10**digits - 12)
    for sign in (-1, 1)
]
"""Such as -7, 77, 888, 997 and 9988."""
_FEWEST = 10
"""Fewer values than this have no bulk."""


def far_values(numbers: Floats, *, codes: bool, measured: bool) -> list[float]:
    """Runs of nines are always looked for, other usual `codes` on request, and any value in a `measured` column."""
    found: list[float] = []
    while len(numbers):
        far = {*_far_codes(numbers, _CODES if codes else [])}
        if measured and not far:
            ordered = np.sort(numbers)
            far = {*_far_above(ordered), *-_far_above(-ordered[::-1]), *_far_towards_zero(ordered)}
        if not far:
            break
        # One far value can hide another.
        found += map(float, far)
        numbers = numbers[~np.isin(numbers, found)]
    return sorted(found)


def _far_codes(numbers: Floats, codes: list[int]) -> list[float]:
    """A code needs less of a gap than another value does, and may fill most of the column."""
    suspects = np.unique(numbers[np.isin(numbers, [*NINES, *codes])])
    if not len(suspects):
        return []
    others = numbers[~np.isin(numbers, suspects)]
    if not len(others):
        return [value for value in suspects if value in NINES]
    low, high = others.min(), others.max()
    reach = (high - low) / 2

    def is_far(value: float) -> bool:
        if value in NINES:
            return bool(value < min(0, 2 * low) or value > high + reach)
        outside = value < (0 if low >= 0 else low - reach) or value > high + reach
        return bool(outside) and _beyond_tail(abs(value), np.sign(value) * others, 1 if abs(value) < 100 else 0.5)

    return list(filter(is_far, suspects))


def _far_above(ordered: Floats) -> Floats:
    """The top tenth at most, above a gap of three times the range of the others. Ten times, if most are alike."""
    if len(ordered) < _FEWEST:
        return ordered[:0]
    start = len(ordered) - max(len(ordered) // 10, 2)
    low, inner = ordered[len(ordered) // 10], ordered[start - 1 : -1]
    width = 3 if np.median(ordered) > low else 10
    for gap in start + np.flatnonzero((ordered[start:] - inner > width * (inner - low)) & (inner > low)):
        known = (ordered[:gap] > low).sum()  # The fewer they are, the less they tell of their tail.
        if known >= _FEWEST / 2 and _beyond_tail(ordered[gap], ordered[:gap], 1.2 + 20 / known):
            return ordered[gap:]
    return ordered[:0]


def _beyond_tail(value: float, others: Floats, lengths: float) -> bool:
    """Whether, in logarithms, the gap below `value` is this many times as long as the others' upper half."""
    positive = others[others > 0]
    return not len(positive) or bool(value / positive.max() > (positive.max() / np.median(positive)) ** lengths)


def _far_towards_zero(ordered: Floats) -> Floats:
    """The bottom twentieth at most, under a third of all the others, in a measure that stays well clear of zero."""
    count = max(len(ordered) // 20, 2)
    if len(np.unique(ordered)) < _FEWEST or (middle := np.median(ordered)) <= 0:
        return ordered[:0]
    below, above, spread = ordered[:count], ordered[1 : count + 1], ordered[count:-count].std()
    gaps = (below < above / 3) & (above > 0.42 * middle) & (below < middle - 6.5 * spread) & (spread < middle / 5)
    return ordered[: gaps.argmax() + 1] if gaps.any() else ordered[:0]
