"""Reads the stored rows of an edge pattern as a matrix of regions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..interface.arrays import Floats
from ..interface.connectomes import region_count
from ..scoring.predictions import split_rows
from .board import PatternRecord
from .section import MAX_FIGURES, Section

PatternRows = Mapping[tuple[str, ...], pa.Table]
"""By benchmark, model and the pattern's name."""


@dataclass(frozen=True)
class PatternMatrix:
    record: PatternRecord
    regions: list[str]
    values: Floats
    """[regions, regions], symmetric, with 0 on the diagonal."""


def pattern_rows(patterns: pa.Table) -> PatternRows:
    """`patterns` has the columns and the order of `patterns.parquet`."""
    return split_rows(patterns, ["benchmark", "model", "target"])


def shown_patterns(section: Section, rows: PatternRows) -> Iterator[PatternMatrix]:
    """The first few whose targets are predicted above chance."""
    for pattern in [each for each in section.standings.patterns if each.above_chance][:MAX_FIGURES]:
        edges = rows[section.record.name, pattern.model, pattern.name]
        values = np.nan_to_num(np.concatenate([np.from_dlpack(chunk) for chunk in edges["value"].chunks]).astype(float))
        size = region_count(len(values))
        lower = np.tril_indices(size, -1)
        # Region i first appears in the edge (i, 0).
        names = [edges["region_b"][0].as_py(), *(edges["region_a"][i * (i - 1) // 2].as_py() for i in range(1, size))]
        matrix = np.zeros((size, size))
        matrix[lower] = matrix.T[lower] = values
        yield PatternMatrix(pattern, names, matrix)
