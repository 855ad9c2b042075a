"""Groups the targets that are known for the same subjects, so that they can be fitted together."""

from .arrays import Mask


def missing_patterns(known: Mask) -> list[tuple[Mask, list[int]]]:
    """Group the targets that are known for the same subjects, so that they can be fitted together.

    Args:
        known: Subjects x targets, true where the subject has a value.

    Returns:
        For each distinct column of `known`, that mask of subjects and the positions of the targets that have it.
    """
    patterns: dict[bytes, list[int]] = {}
    for position, column in enumerate(known.T):
        patterns.setdefault(column.tobytes(), []).append(position)
    return [(known[:, positions[0]], positions) for positions in patterns.values()]
