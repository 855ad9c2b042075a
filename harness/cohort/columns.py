"""Phenotype columns: what is missing, what is a number, and which labels are the same."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..interface.arrays import Floats, Indices, Mask
from ..interface.faults import InputError, listing
from ..interface.models import Kind

SENTINELS = (-9, *(sign * (10**digits - 1) for digits in range(2, 10) for sign in (-1, 1)))
_PLACEHOLDER = re.compile(r"#.+[!?]|[-–—.?]+|n\.\s?a\.?|null|none|missing|unknown", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0+)?")
_EXACT_BELOW = 1e15


def label_of(cell: object) -> str:
    """A cell as text, with whole numbers written without a point."""
    if not isinstance(cell, str) and isinstance(cell, Real) and not isinstance(cell, bool):
        return str(int(float(cell))) if float(cell).is_integer() else repr(float(cell))
    return str(cell).strip()


def as_number(cell: object) -> float:
    """NaN for a cell that is no number. Text that spells one is one."""
    if isinstance(cell, bool | np.bool_) or (isinstance(cell, str) and "_" in cell):
        return math.nan
    try:
        return float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return math.nan


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    numbers: Floats
    """NaN where missing, and where the cell is a word."""
    text: NDArray[np.object_] | None = None
    """Each cell as written, and "" where missing. None where all cells came as numbers."""
    declared: Kind | None = None

    @classmethod
    def of(cls, name: str, cells: NDArray[Any], blank: Mask, missing: Sequence[object] = ()) -> "Column":
        if cells.dtype.kind in "iuf":
            numbers, text = np.where(blank, np.nan, cells).astype(np.float64), None
        else:
            numbers = np.fromiter(map(as_number, cells), np.float64, len(cells))
            text = np.array([label_of(cell) for cell in cells], object)
        column = cls(name, numbers, text)
        absent = blank | column.is_among(missing)
        return cls(name, np.where(absent, np.nan, numbers), None if text is None else np.where(absent, "", text))

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        if len(parts) == 1:
            return parts[0]
        worded = any(part.text is not None for part in parts)
        text = np.concatenate([part._written for part in parts]) if worded else None
        declared = next((part.declared for part in parts if part.declared), None)
        return cls(parts[0].name, np.concatenate([part.numbers for part in parts]), text, declared)

    def __getitem__(self, subjects: Indices | Mask) -> "Column":
        return replace(self, numbers=self.numbers[subjects], text=None if self.text is None else self.text[subjects])

    @property
    def present(self) -> Mask:
        return ~np.isnan(self.numbers) if self.text is None else np.asarray(self.text != "")

    @property
    def words(self) -> Mask:
        return self.present & np.isnan(self.numbers)

    def is_among(self, cells: Sequence[object]) -> Mask:
        found = np.isin(self.numbers, [float(cell) if isinstance(cell, bool) else as_number(cell) for cell in cells])
        if self.text is not None and cells:
            wanted = {label_of(cell).casefold() for cell in cells}
            found |= np.array([cell.casefold() in wanted for cell in self.text], bool)
        return found

    @cached_property
    def levels(self) -> tuple[tuple[str, ...], Indices]:
        """The sorted labels, and each subject's position among them or -1. Letter case makes no difference."""
        present, codes = self.present, np.full(len(self.numbers), -1)
        if self.text is None or (np.abs(self.numbers[present]) < _EXACT_BELOW).all():
            values, codes[present] = np.unique(self.numbers[present], return_inverse=True)
            return tuple(map(label_of, values.tolist())), codes
        spellings = Counter(self.text[present])
        # The most common spelling is written last, and so stands for the others.
        by_key = {_label_key(cell): cell for cell in sorted(spellings, key=lambda cell: (spellings[cell], cell))}
        position = {key: code for code, key in enumerate(sorted(by_key))}
        codes[present] = [position[_label_key(cell)] for cell in self.text[present]]
        return tuple(by_key[key] for key in position), codes

    @cached_property
    def distinct(self) -> int:
        return len(self.levels[0]) if self.words.any() else len(np.unique(self.numbers[self.present]))

    @cached_property
    def kind(self) -> Kind:
        return self.declared or ("class" if self.words.any() or self.distinct == 2 else "continuous")

    @property
    def _written(self) -> NDArray[np.object_]:
        if self.text is not None:
            return self.text
        return np.array(["" if math.isnan(number) else label_of(number) for number in self.numbers.tolist()], object)


def _label_key(cell: str) -> str:
    """007 and 7 are one label, as they would be in a column without words."""
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(cell)) else cell.casefold()


def check_placeholders(column: Column, valid: Sequence[object], place: str) -> None:
    """Refuse a spreadsheet's error or another program's blank, which would become a class or a group."""
    labels = column.levels[0] if column.words.any() else ()
    real = {str(one).casefold() for one in valid} | ({"-"} if "+" in labels else set())
    if found := listing(label for label in labels if _PLACEHOLDER.fullmatch(label) and label.casefold() not in real):
        raise InputError(
            f'{place} holds {found}, which looks like a code for "missing". On the dataset, write '
            f"missing = [{found}], or valid = [{found}] if it is a real label."
        )


def check_cells(column: Column, subjects: Sequence[str], place: str) -> None:
    """Refuse words among numbers, which would otherwise turn a score into classes."""
    words, numbers = column.words, ~np.isnan(column.numbers)
    if column.text is not None and words.any() and column.declared != "class":
        mostly_numbers = numbers.sum() > words.sum() or len(set(column.numbers[numbers])) > len(set(column.text[words]))
        if mostly_numbers or column.declared == "continuous":
            cells = ", ".join(
                f'"{column.text[row]}" for subject {subjects[row]}' for row in np.flatnonzero(words)[:3].tolist()
            )
            more = f" and {words.sum() - 3:,} more words" if words.sum() > 3 else ""
            raise InputError(
                f"{place} should hold numbers, but has {cells}{more}. Correct the table, add the word to the "
                f"dataset's `missing`, or declare the column a class in `kinds`."
            )
    if len(infinite := np.flatnonzero(np.isinf(column.numbers))):
        whose = listing(subjects[row] for row in infinite.tolist())
        raise InputError(
            f"{place} is infinite for subject {whose}. Correct the table, or "
            "write missing = [inf, -inf] on the dataset."
        )


def check_sentinels(column: Column, codes: Sequence[float], valid: Sequence[object], place: str) -> None:
    """Refuse a usual stand-in for "missing" that lies far outside the other values, and any of the `codes`."""
    numbers = column.numbers[np.isfinite(column.numbers) & ~column.is_among(valid)]
    suspect = np.isin(numbers, SENTINELS)
    found = set(numbers[np.isin(numbers, codes)].tolist())
    if suspect.any():
        others = numbers[~suspect]
        low, high = (others.min(), others.max()) if len(others) else (0, 0)
        reach = (high - low) / 2
        found |= {value for value in numbers[suspect].tolist() if value < min(0, 2 * low) or value > high + reach}
    if found:
        values = ", ".join(map(label_of, sorted(found)))
        raise InputError(
            f"{place} holds {values} in {np.isin(numbers, list(found)).sum():,} of its cells, which looks like a code "
            f'for "missing". On the dataset, write missing = [{values}], or valid = [{values}] if it is a real value.'
        )
