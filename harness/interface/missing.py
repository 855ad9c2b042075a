"""Targets that the same subjects have can be treated together."""

from .arrays import Mask


def missing_patterns(known: Mask) -> list[tuple[Mask, list[int]]]:
    """Each distinct column of a subjects x targets mask, with the targets that share it."""
    patterns: dict[bytes, list[int]] = {}
    for position, column in enumerate(known.T):
        patterns.setdefault(column.tobytes(), []).append(position)
    return [(known[:, positions[0]], positions) for positions in patterns.values()]
