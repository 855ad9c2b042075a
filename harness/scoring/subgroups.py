"""Scores all of a benchmark's predictions within the levels of its `by` columns."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..interface.arrays import Indices
from ..interface.faults import InputError
from ..interface.metrics import Metric
from ..results.record import BenchmarkRecord
from .level_estimates import LevelEstimates
from .level_privacy import publishable_levels
from .levels import SeriesStack, deal_blocks, score_levels
from .predictions import Tested, as_array, split_rows


@dataclass(frozen=True, eq=False)
class ColumnScores:
    """A series is one model's predictions of one target."""

    column: str
    labels: Sequence[str]
    """Of all its levels. Only one that has a score may be published."""
    by_metric: Mapping[str, LevelEstimates]
    codes: Sequence[Indices]
    """For each series, the level in which each of the benchmark's tested subjects was scored, or -1."""
    small_levels: int
    """The most levels that are too small to publish, for any target."""
    without_level: int
    """How many tested subjects lack the column."""
    set_aside: int
    """The most subjects who count in no level so that nobody's error can be found by subtraction, for any target."""
    hides_groups: bool
    """Whether the column is one of several that make the groups, so that those within a level are unknown."""
    uneven_repeats: bool
    """Whether the repeats test different subjects."""


def score_subgroups(
    table: pa.Table, tested: Sequence[Tested], metrics: Mapping[str, Metric], benchmark: BenchmarkRecord, seed: int
) -> Iterator[ColumnScores]:
    """`table` has the benchmark's rows of `Stored.levels`, and `tested` has the series."""
    columns = {name: rows for (name,), rows in split_rows(table, ["column"]).items()}
    first = next(iter(columns.values()))
    if not all(rows["subject"].equals(first["subject"]) for rows in columns.values()):
        raise _altered()
    labels, coded = zip(*(_coded(rows["level"]) for rows in columns.values()), strict=True)
    codes, stacks = np.stack(coded), list(_stacks(tested, first["subject"].combine_chunks(), benchmark.split.folds))
    published, set_aside = zip(*(_published(codes, stack.subject, seed) for stack in stacks), strict=True)
    trainings = max(each.repeats for each in tested) if benchmark.split.design == "holdout" else 1
    for position, column in enumerate(columns):
        # A site that is the group has no other groups within it, so there its subjects are resampled.
        units = _coded(first["subject" if column in benchmark.grouped_by else "group"])[1]
        hides_groups = column in benchmark.grouped_by and len(benchmark.grouped_by) > 1
        blocks, levels = deal_blocks(units, codes[position], seed), len(labels[position])
        found = {name: LevelEstimates.empty(len(tested), levels, blocks.max() + 1, trainings) for name in metrics}
        by_series, small = [codes[position]] * len(tested), 0
        for stack, shown in zip(stacks, (each[position] for each in published), strict=True):
            kind = "class" if stack.scored.scores.shape[-2] else "continuous"
            into = [(metric, found[name]) for name, metric in metrics.items() if metric.kind == kind]
            resampled = stack.tests_the_same_subjects and not hides_groups
            rows = stack.subject
            score_levels(stack, shown[rows], blocks[rows] if resampled else None, benchmark.split, into)
            small = max(small, len(np.setdiff1d(codes[position, rows], np.append(shown, -1))))
            for series in stack.series:
                by_series[series] = shown
        yield ColumnScores(
            column=column,
            labels=labels[position],
            by_metric=found,
            codes=by_series,
            small_levels=small,
            without_level=int(np.sum(codes[position] < 0)),
            set_aside=max(set_aside),
            hides_groups=hides_groups,
            uneven_repeats=not all(stack.tests_the_same_subjects for stack in stacks),
        )


def _coded(column: pa.ChunkedArray) -> tuple[list[str], Indices]:
    """The labels in order, with the numbers in them by value, and each row's position among them or -1."""
    labels = sorted(column.unique().drop_null().to_pylist(), key=_with_padded_numbers)
    return labels, as_array(pc.index_in(column, pa.array(labels, pa.string())).fill_null(-1)).astype(np.intp)


def _with_padded_numbers(label: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.casefold()), label


def _stacks(tested: Sequence[Tested], subjects: pa.Array, folds: int) -> Iterator[SeriesStack]:
    alike: dict[tuple[bytes, bytes, int], list[int]] = defaultdict(list)
    for series, each in enumerate(tested):
        if (rows := pc.index_in(each.rows["subject"], subjects)).null_count:
            raise _altered()
        alike[as_array(rows).tobytes(), each.fold_of_rows.tobytes(), len(each.scored.scores)].append(series)
    for (rows, _, _), positions in alike.items():
        yield SeriesStack.of(tested, positions, np.frombuffer(rows, np.int32).astype(np.intp), folds)


def _published(codes: Indices, rows: Indices, seed: int) -> tuple[Indices, int]:
    """Columns x subjects, for a target that the subjects in `rows` have."""
    subjects, published = np.unique(rows), np.full_like(codes, -1)
    published[:, subjects], set_aside = publishable_levels(codes[:, subjects], seed)
    return published, set_aside


def _altered() -> InputError:
    return InputError(
        "the stored levels are not of the subjects who were tested. `harness bench` writes them anew, from its cache."
    )
