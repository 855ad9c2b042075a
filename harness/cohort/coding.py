"""Confounds and covariates as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..interface.arrays import Floats
from ..interface.faults import InputError, listing
from ..interface.limits import check_memory
from ..interface.models import Target
from .columns import Column


@dataclass(frozen=True)
class Coding:
    """A number is used as it is. Each level but the first becomes an indicator."""

    column: str
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, column: Column) -> "Coding":
        return cls(column.name, column.levels[0] if column.kind == "class" else ())

    @property
    def width(self) -> int:
        return len(self.levels) - 1 if self.levels else 1

    def apply(self, column: Column) -> Floats:
        """Subjects x `width`, NaN where missing."""
        if not self.levels:
            if column.words.any():
                raise InputError(f'"{self.column}" holds text, and the model was fitted to numbers. Write numbers.')
            return column.numbers[:, None]
        labels, codes = column.levels
        position = {level.casefold(): code for code, level in enumerate(self.levels)}
        if new := [label for label in labels if label.casefold() not in position]:
            raise InputError(
                f'"{self.column}" holds {listing(new)}, and the model knows {listing(self.levels)}. Use those '
                "labels, or leave out the subjects who have others. Without a confound's column, the predictions are "
                "residuals."
            )
        recoded = np.array([*(position[label.casefold()] for label in labels), -1])[codes, None]
        return np.where(recoded < 0, np.nan, recoded == np.arange(1, len(self.levels)))


def encode(codings: Sequence[Coding], columns: Sequence[Column], subjects: int) -> Floats:
    """Subjects x the codings' widths."""
    width = sum(coding.width for coding in codings)
    check_memory(32 * subjects * width, f"coding {width:,} levels", "Use a column with fewer levels")
    return np.hstack(
        [np.empty((subjects, 0)), *(one.apply(column) for one, column in zip(codings, columns, strict=True))]
    )


def covariate_names(codings: Sequence[Coding]) -> tuple[str, ...]:
    """The phenotype that each column of `encode` comes from."""
    return tuple(coding.column for coding in codings for _ in range(coding.width))


def as_numbers(target: Target, values: Floats) -> Floats:
    """Subjects x an indicator for each class, or else the values alone."""
    column = values[:, None]
    return np.where(np.isnan(column), np.nan, column == np.arange(len(target.classes))) if target.classes else column
