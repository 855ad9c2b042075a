"""Cells of a used column that would be scored as something that they are not."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..interface.faults import InputError, listing
from .columns import Column, label_of
from .outliers import NINES, far_values

_PLACEHOLDER = re.compile(r"#.+[!?]|[-–—.?]+|n\.\s?a\.?|null|none|missing|unknown", re.IGNORECASE)
_MAX_NAMED = 50


@dataclass(frozen=True)
class CellChecks:
    column: Column
    subjects: Sequence[str]
    """The subject of each cell."""
    place: str
    valid: Sequence[object]
    as_lists: bool
    """Whether the dataset's `missing` or `valid` is a list for all columns, which advice must then add to."""

    def check_numbers(self) -> None:
        """Refuse words among numbers, which would otherwise turn a score into classes."""
        column = self.column
        words, numbers = column.words, ~np.isnan(column.numbers)
        if column.text is not None and words.any() and column.declared != "class":
            varied = len(set(column.numbers[numbers])) > len(set(column.text[words]))
            if numbers.sum() > words.sum() or varied or column.declared == "continuous":
                rows = np.flatnonzero(words)[:3].tolist()
                cells = ", ".join(f'"{column.text[row]}" for subject {self.subjects[row]}' for row in rows)
                more = f" and {words.sum() - 3:,} more words" if words.sum() > 3 else ""
                raise InputError(
                    f"{self.place} should hold numbers, but has {cells}{more}. Correct the table, add the word to the "
                    f"dataset's `missing`, or declare the column a class in `kinds`."
                )
        if len(infinite := np.flatnonzero(np.isinf(column.numbers))):
            whose = listing(self.subjects[row] for row in infinite.tolist())
            raise InputError(
                f"{self.place} is infinite for subject {whose}. Correct the table, or write missing = [inf, -inf] on "
                "the dataset."
            )

    def check_placeholders(self) -> None:
        """Refuse a spreadsheet's error or another program's blank, which would become a class or a group."""
        labels = self.column.levels[0] if self.column.words.any() or self.column.named else ()
        real = {str(one).casefold() for one in self.valid} | ({"-"} if "+" in labels else set())
        if found := listing(one for one in labels if _PLACEHOLDER.fullmatch(one) and one.casefold() not in real):
            raise InputError(
                f'{self.place} holds {found}, which looks like a code for "missing". On the dataset, write '
                f"missing = [{found}], or valid = [{found}] if it is a real label."
            )

    def check_far_values(self, codes: Sequence[float], *, scored: bool) -> None:
        """Refuse any of the dataset's `codes`, and values far outside the others. Labels are not `scored`."""
        column = self.column
        numbers = column.numbers[np.isfinite(column.numbers) & ~column.is_among(self.valid)]
        coded = np.isin(numbers, codes)
        far = far_values(numbers[~coded], codes=scored, measured=scored and column.kind == "continuous")
        if not (found := sorted({*numbers[coded].tolist(), *far})):
            return
        rows = np.flatnonzero(np.isin(column.numbers, found)).tolist()
        values = ", ".join(map(label_of, found[:_MAX_NAMED]))
        key = column.name if re.fullmatch(r"[\w-]+", column.name, re.ASCII) else json.dumps(column.name)
        # A list holds for every column, and in another one 99 may be a real value.
        anywhere = self.as_lists or all(value in NINES and value <= -999 for value in found)
        entry = f"[{values}]" if anywhere else f"{{ {key} = [{values}] }}"
        raise InputError(
            f"{self.place} holds {values}{' and more' * (len(found) > _MAX_NAMED)} in {len(rows):,} of its cells "
            f'(subject {listing((self.subjects[row] for row in rows), 3)}), which looks like a code for "missing" or a '
            f"typing error. Correct the table; or on the dataset, write missing = {entry}, or valid = {entry} if it "
            "is a real value."
        )
