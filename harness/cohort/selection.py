"""Who is in a benchmark, and why the others are not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..interface.arrays import Indices, Mask
from ..interface.faults import Faults, InputError, listing, suggest
from ..spec.tables import Benchmark, Condition
from .columns import Column, label_of
from .exclusions import Excluded, read_excluded
from .loading import Loaded
from .split_files import read_split


@dataclass(frozen=True, eq=False)
class Selection:
    dataset: Loaded
    rows: Indices
    dropped: Mapping[str, int]
    """Each subject is counted once, under the first reason that applies."""
    grouped_by: tuple[str, ...]
    given_split: Column | None
    warnings: tuple[str, ...]
    """Sentences for the user. They may name subjects, so they are never published."""

    @property
    def edge_size(self) -> float:
        return self.dataset.survey.typical_size(self.rows)

    def column(self, name: str) -> Column:
        return self.dataset.column(name)[self.rows]


def used_columns(benchmark: Benchmark) -> tuple[dict[str, Sequence[str]], dict[str, Sequence[str]]]:
    """By key: the columns whose values count, and those that only label subjects."""
    ranged = [
        name
        for name, condition in benchmark.where.items()
        if all(type(value) in (int, float) for value in condition.values or ())
    ]
    values: dict[str, Sequence[str]] = {
        "targets": benchmark.targets,
        "confounds": benchmark.confounds,
        "require": benchmark.require,
        "split.match": benchmark.split.match or (),
        "where": ranged,
    }
    labels: dict[str, Sequence[str]] = {
        "groups": benchmark.groups or (),
        "split.column": [benchmark.split.column] if benchmark.split.column else [],
        "where": [name for name in benchmark.where if name not in ranged],
    }
    return values, labels


def select(datasets: Sequence[Loaded], benchmark: Benchmark) -> list[Selection]:
    """From the training dataset, and from the `test_dataset` if there is one."""
    faults, files = Faults(), list[Excluded]()
    for dataset in datasets:
        _check_columns(dataset, benchmark)
    for file in benchmark.exclude:
        with faults.at("exclude"):
            files.append(read_excluded(Path(file), datasets))
    for name, condition in benchmark.where.items():
        with faults.at(f"where.{name}"):
            _check_condition(Column.joined([dataset.column(name) for dataset in datasets]), condition)
    faults.raise_any()
    return [_select(dataset, benchmark, files) for dataset in datasets]


def _select(dataset: Loaded, benchmark: Benchmark, files: Sequence[Excluded]) -> Selection:
    cohort, faults = dataset.cohort, Faults()
    excluded = [name for file in files for name in file.listed]
    grouped_by = () if benchmark.groups is None else tuple(dict.fromkeys([*cohort.groups, *benchmark.groups]))
    if cohort.groups_needed and benchmark.groups is not None and not grouped_by:
        faults.add(cohort.groups_needed, "groups")
    rules: list[tuple[str, Mask]] = [
        ("no phenotypes", dataset.in_table),
        ("more than half of the edges missing", 2 * dataset.survey.missing <= dataset.edges.edge_count),
    ]
    rules += [("excluded", dataset.find(excluded) < 0)] if excluded else []
    rules += [(f"outside where.{name}", _meets(dataset.column(name), one)) for name, one in benchmark.where.items()]
    for role, names in ("required column", benchmark.require), ("confound", benchmark.confounds), ("group", grouped_by):
        rules += [(f"no {role} {name}", dataset.column(name).present) for name in names]
    given = dataset.column(benchmark.split.column) if benchmark.split.column else None
    if benchmark.split.file:
        with faults.at("split.file"):
            given = read_split(Path(benchmark.split.file), dataset)
    if given is not None:
        rules.append(("no fold in the given split", given.present))
    faults.raise_any()
    kept, dropped = np.ones(len(dataset.subjects), bool), Counter(cohort.dropped)
    dropped["no connectome"] += dataset.without_connectome
    for reason, passes in rules:
        dropped[reason] += int((kept & ~passes).sum())
        kept &= passes
    if not kept.any():
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in (+dropped).items())
        raise InputError(f'no subject of "{dataset.name}" is left ({reasons}). Loosen the selection.')
    strangers = dict.fromkeys(name for file in files for name in file.strangers)
    warnings = (f"Listed for exclude, and not in the dataset: {listing(strangers)}.",) if strangers else ()
    given = None if given is None else given[kept]
    return Selection(dataset, np.flatnonzero(kept), dict(+dropped), grouped_by, given, warnings)


def _check_columns(dataset: Loaded, benchmark: Benchmark) -> None:
    faults = Faults()
    for columns in used_columns(benchmark):
        for key, names in columns.items():
            for name in names:
                with faults.at(key):
                    dataset.column(name)
    faults.raise_any()


def _check_condition(column: Column, condition: Condition) -> None:
    if condition.values is not None:
        for value in condition.values:
            # A misspelt label would silently drop its subjects. A number in a list may simply not occur.
            if (isinstance(value, str) or len(condition.values) == 1) and not column.is_among([value]).any():
                raise InputError(f'no subject has "{label_of(value)}". {suggest(label_of(value), column.levels[0])}')
    if (condition.min, condition.max) != (None, None) and column.words.any():
        raise InputError("min and max need numbers, and this column holds text. List the values to keep.")


def _meets(column: Column, condition: Condition) -> Mask:
    meets = column.present if condition.values is None else column.is_among(condition.values)
    if condition.min is not None:
        meets = meets & (column.numbers >= condition.min)
    if condition.max is not None:
        meets = meets & (column.numbers <= condition.max)
    return meets
