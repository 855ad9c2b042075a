"""Phenotype columns: what is missing, what is a number, and which labels are the same."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..interface.arrays import Floats, Indices, Mask
from ..interface.models import Kind
from ..tables import WrittenNumber

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0+)?")
_EXACT_BELOW = 1e15


def label_of(cell: object) -> str:
    """A cell as text, with whole numbers written without a point."""
    if isinstance(cell, WrittenNumber):
        return cell.text
    if isinstance(cell, float) or (not isinstance(cell, str | bool) and isinstance(cell, Real)):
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
    positive: object = None
    """The class that the user has named in `positive`."""

    @classmethod
    def of(cls, name: str, cells: NDArray[Any], blank: Mask, missing: Sequence[object] = ()) -> "Column":
        if cells.dtype.kind in "iuf":
            column = cls(name, cells.astype(np.float64))
        else:
            numbers = np.fromiter(map(as_number, cells), np.float64, len(cells))
            column = cls(name, numbers, np.array([label_of(cell) for cell in cells], object))
        return column.take(np.where(blank | column.is_among(missing), -1, np.arange(len(cells))))

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        if len(parts) == 1:
            return parts[0]
        worded = any(part.text is not None for part in parts)
        text = np.concatenate([part.written for part in parts]) if worded else None
        declared = next((part.declared for part in parts if part.declared), None)
        positive = next((part.positive for part in parts if part.positive is not None), None)
        return cls(parts[0].name, np.concatenate([part.numbers for part in parts]), text, declared, positive)

    def __getitem__(self, subjects: Indices | Mask) -> "Column":
        return replace(self, numbers=self.numbers[subjects], text=None if self.text is None else self.text[subjects])

    def take(self, rows: Indices) -> "Column":
        """The cells in these rows, and a missing one for each -1."""
        text = None if self.text is None else np.append(self.text, "")[rows]
        return replace(self, numbers=np.append(self.numbers, np.nan)[rows], text=text)

    @property
    def present(self) -> Mask:
        return ~np.isnan(self.numbers) if self.text is None else np.asarray(self.text != "")

    @property
    def words(self) -> Mask:
        return self.present & np.isnan(self.numbers)

    @cached_property
    def named(self) -> bool:
        """Whether it holds numbers that all go by names, as the labelled values of SPSS and Stata do."""
        if self.text is None or self.words.any() or not self.present.any():
            return False
        return all(math.isnan(as_number(cell)) for cell in self.text[self.present])

    def is_among(self, cells: Sequence[object]) -> Mask:
        """A number matches by value. Text matches as a label, or else by the value that it spells."""
        found = np.zeros(len(self.numbers), bool)
        keys = {cell: _label_key(cell) for cell in set(self.text)} if self.text is not None and cells else {}
        for cell in cells:
            key = _label_key(label_of(cell))
            spellings = [spelling for spelling in keys if keys[spelling] == key]
            if spellings and self.text is not None:
                found |= np.isin(self.text, spellings)
            if not (spellings and isinstance(cell, str)):
                found |= self.numbers == (float(cell) if isinstance(cell, bool) else as_number(cell))
        return found

    @cached_property
    def levels(self) -> tuple[tuple[str, ...], Indices]:
        """The sorted labels, and each subject's position among them or -1. Letter case makes no difference."""
        present, codes = self.present, np.full(len(self.numbers), -1)
        if self.text is None:
            values, codes[present] = np.unique(self.numbers[present], return_inverse=True)
            return tuple(map(label_of, values.tolist())), codes
        spellings, values_of = Counter(self.text[present]), dict(zip(self.text, self.numbers.tolist(), strict=True))
        numeric = bool((np.abs(self.numbers[present]) < _EXACT_BELOW).all())
        labels = {cell: _number_label(cell, values_of[cell]) if numeric else cell for cell in spellings}
        keys = {cell: (values_of[cell] if numeric else 0, _label_key(label)) for cell, label in labels.items()}
        # The most common spelling is written last, and so stands for the others.
        by_key = {keys[cell]: labels[cell] for cell in sorted(spellings, key=lambda cell: (spellings[cell], cell))}
        position = {key: code for code, key in enumerate(sorted(by_key))}
        codes[present] = [position[keys[cell]] for cell in self.text[present]]
        return tuple(by_key[key] for key in position), codes

    @cached_property
    def distinct(self) -> int:
        as_numbers = self.text is None or self.declared == "continuous"
        return len(np.unique(self.numbers[self.present])) if as_numbers else len(self.levels[0])

    @cached_property
    def kind(self) -> Kind:
        return self.declared or ("class" if self.words.any() or self.named or self.distinct == 2 else "continuous")

    @property
    def written(self) -> NDArray[np.object_]:
        """Each cell as text, which is empty where it is missing."""
        if self.text is not None:
            return self.text
        return np.array(["" if math.isnan(number) else label_of(number) for number in self.numbers.tolist()], object)


def _number_label(cell: str, number: float) -> str:
    """01 and 1.0 are the label 1, and 1.10 stays as it is written."""
    return label_of(number) if number.is_integer() and as_number(cell) == number else cell


def _label_key(cell: str) -> str:
    """007 and 7 are one label, as they would be in a column without words. So are "Yes" and "yes."."""
    cell = unicodedata.normalize("NFKC", cell).casefold()
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(cell)) else re.sub(r"(?<=[^\W\d])\.$", "", cell)
