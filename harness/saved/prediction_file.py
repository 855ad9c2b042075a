"""The table that `harness predict` writes."""

import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import repeat
from pathlib import Path

from ..interface.faults import InputError

COLUMNS = "subject", "target", "predicted"
SCORE = "score_"
Cell = float | str | None

_HEADER_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Predicted:
    subjects: list[str]
    targets: dict[str, dict[str, list[Cell]]]
    """By column, each subject's prediction and, for a class target, their score for each class."""
    notes: list[str]

    def rows(self, escape: Callable[[Cell], Cell]) -> Iterator[Iterable[Cell]]:
        """The header, and then a row for each target and subject. `escape` is applied to all that may be text."""
        columns = list(dict.fromkeys(column for own in self.targets.values() for column in own))
        yield map(escape, [*COLUMNS[:2], *columns])
        subjects = list(map(escape, self.subjects))
        for target, own in self.targets.items():
            cells: list[Iterable[Cell]] = [own.get(column, repeat(None)) for column in columns]
            # Only a class target has scores, and labels for predictions.
            cells[0] = map(escape, cells[0]) if len(own) > 1 else cells[0]
            yield from zip(subjects, repeat(escape(target)), *cells)


def check_replaceable(out: Path) -> None:
    """A slip of the tab key must not overwrite the phenotypes."""
    if out.is_file() and out.stat().st_size and not _holds_predictions(out):
        raise InputError(f"{out} exists, and holds something other than predictions. Choose another name.", key="--out")


def _holds_predictions(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        try:
            header = next(csv.reader(StringIO(file.read(_HEADER_CHARACTERS), newline="")))
        except csv.Error:
            return False
    first, others = header[: len(COLUMNS)], header[len(COLUMNS) :]
    return tuple(first) == COLUMNS and all(column.startswith(SCORE) for column in others)
