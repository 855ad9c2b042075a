"""What a reader of split files gives the core."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class GivenSplit:
    """The part of each subject."""

    labels: Sequence[str | int | None]
    """A fold's number or name; or "train", "validation" or "test"; or None for a subject who is in no part."""
    subjects: Sequence[str] | None = None
    """The subject of each label. None where the labels follow the order of the dataset's own list of subjects."""
