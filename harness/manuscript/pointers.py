"""Finds the tables and figures that a sentence should point to."""

from collections.abc import Sequence

from .document import Exhibit


class Pointers:
    """It hands out each exhibit of a benchmark once, so that the text can mention those that are left."""

    def __init__(self, exhibits: Sequence[Exhibit]) -> None:
        self._left = {exhibit.stem: exhibit for exhibit in exhibits}

    def __call__(self, *kinds: str, about: tuple[str, ...] = ()) -> list[Exhibit]:
        """Those of these kinds whose names agree with `about`, as far as both go."""
        found = [
            one
            for one in self._left.values()
            if one.kind in kinds and one.about[: len(about)] == about[: len(one.about)]
        ]
        return [self._left.pop(one.stem) for one in found]

    def remaining(self) -> list[Exhibit]:
        return list(self._left.values())
