"""Who is in a benchmark, and why the others are not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..interface.arrays import Indices, Mask
from ..interface.faults import Faults, InputError, listing, suggest
from ..registry.discovery import Registry
from ..spec.keys import Benchmark, Condition
from .columns import Column, label_of
from .exclusions import Excluded, read_excluded
from .loading import LoadedView
from .split_files import read_split
from .views import positions_in


@dataclass(frozen=True, eq=False)
class Selection:
    dataset: LoadedView
    """The first of its views, with the rows of phenotypes that `where` picks."""
    rows: Indices
    views: tuple[tuple[LoadedView, Indices], ...]
    """Each view that is in use, with the same subjects' positions in it."""
    dropped: Mapping[str, int]
    """Each subject is counted once, under the first reason that applies."""
    grouped_by: tuple[str, ...]
    given_split: Column | None
    warnings: tuple[str, ...]
    """Sentences for the user. They may name subjects, so they are never published."""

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
        "by": benchmark.by,
        "split.column": [benchmark.split.column] if benchmark.split.column else [],
        "where": [name for name in benchmark.where if name not in ranged],
    }
    return values, labels


def select(views: Sequence[Sequence[LoadedView]], benchmark: Benchmark, registry: Registry) -> list[Selection]:
    """From the `views` of the training dataset, and of the `test_dataset` if there is one.

    Only subjects who are in every view are kept, so that all comparisons are paired. The `registry` reads split files.
    """
    faults, files, datasets = Faults(), list[Excluded](), [own[0] for own in views]
    for dataset in datasets:
        _check_columns(dataset, benchmark)
    for file in benchmark.exclude:
        with faults.at("exclude"):
            files.append(read_excluded(Path(file), datasets))
    for name, condition in benchmark.where.items():
        with faults.at(f"where.{name}"):
            _check_condition(Column.joined([dataset.cells(name) for dataset in datasets]), condition)
    faults.raise_any()
    return [_select(own, benchmark, files, registry) for own in views]


def _select(
    views: Sequence[LoadedView], benchmark: Benchmark, files: Sequence[Excluded], registry: Registry
) -> Selection:
    dataset, faults = views[0], Faults()
    cohort, positions = dataset.cohort, [positions_in(view, dataset) for view in views]
    excluded = [name for file in files for name in file.listed]
    grouped_by = () if benchmark.groups is None else tuple(dict.fromkeys([*cohort.groups, *benchmark.groups]))
    if cohort.groups_needed and benchmark.groups is not None and not grouped_by:
        faults.add(cohort.groups_needed, "groups")
    rules: list[tuple[str, Mask]] = [("no phenotypes", dataset.in_table)]
    for view, own in zip(views, positions, strict=True):
        unit = "edges" if len(view.edges.regions) else "features"
        rules.append((_why_absent(view, int((dataset.in_table & (own < 0)).sum())), own >= 0))
        rules.append((f"more than half of the {unit} missing{_in_view(view)}", view.summary.usable[own]))
    rules += [("excluded", dataset.find(excluded) < 0)] if excluded else []
    picked, by_condition = _pick_rows(dataset, benchmark.where)
    rules += by_condition
    for role, names in ("required column", benchmark.require), ("confound", benchmark.confounds), ("group", grouped_by):
        rules += [(f"no {role} {name}", dataset.with_any(picked & dataset.cells(name).present)) for name in names]
    given, warnings = None, [warning for file in files for warning in file.warnings]
    if split := benchmark.split.column:
        rules.append(("no fold in the given split", dataset.with_any(picked & dataset.cells(split).present)))
    if benchmark.split.file:
        with faults.at("split.file"):
            given, about_split = read_split(Path(benchmark.split.file), dataset, registry)
            rules.append(("no fold in the given split", given.present))
            warnings += about_split
    faults.raise_any()
    kept, dropped = np.ones(len(dataset.subjects), bool), Counter(cohort.dropped)
    dropped[_absent_from(dataset)] += dataset.without_connectome
    for reason, passes in rules:
        dropped[reason] += int((kept & ~passes).sum())
        kept &= passes
    if not kept.any():
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in (+dropped).items())
        raise InputError(f'no subject of "{dataset.name}" is left ({reasons}). Loosen the selection.')
    dataset = dataset.picked(picked, kept)
    given = dataset.column(split) if split else given
    given = None if given is None else given[kept]
    in_views = tuple((view, own[kept]) for view, own in zip(views, positions, strict=True))
    return Selection(dataset, np.flatnonzero(kept), in_views, dict(+dropped), grouped_by, given, tuple(warnings))


def _in_view(view: LoadedView) -> str:
    return f" in the view {view.view}" if view.view else ""


def _why_absent(view: LoadedView, count: int) -> str:
    """The dataset's own reason, where that accounts for all who are absent from the view."""
    reasons = [reason for reason, dropped in view.cohort.dropped.items() if dropped == count]
    return reasons[0] + _in_view(view) if reasons else _absent_from(view)


def _absent_from(view: LoadedView) -> str:
    return f"no {'connectome' if len(view.edges.regions) else 'features'}{_in_view(view)}"


def _pick_rows(dataset: LoadedView, where: Mapping[str, Condition]) -> tuple[Mask, list[tuple[str, Mask]]]:
    """The rows of phenotypes that contradict no condition, and for each condition the subjects who meet it.

    A row that is blank in a condition's column stays, since a subject's values may be spread over several rows.
    """
    picked, rules = np.ones(len(dataset.owners), bool), []
    # The second round finds subjects who met two conditions in different visits.
    for name, condition in 2 * list(where.items()):
        cells = dataset.cells(name)
        picked &= _meets(cells, condition) | ~cells.present
        rules.append((f"outside where.{name}", dataset.with_any(picked & cells.present)))
    return picked, rules


def _check_columns(dataset: LoadedView, benchmark: Benchmark) -> None:
    faults = Faults()
    for columns in used_columns(benchmark):
        for key, names in columns.items():
            for name in names:
                with faults.at(key):
                    dataset.cells(name)
    faults.raise_any()


def _check_condition(column: Column, condition: Condition) -> None:
    if condition.values is not None:
        for value in condition.values:
            # A misspelt label would silently drop its subjects. A number in a list may simply not occur.
            if (isinstance(value, str) or len(condition.values) == 1) and not column.is_among([value]).any():
                raise InputError(f'no subject has "{label_of(value)}". {suggest(label_of(value), column.levels[0])}')
            if isinstance(value, float) and column.declared != "continuous":
                labels = column[column.is_among([value])].levels[0]
                if len(labels) > 1:
                    raise InputError(f"{value} could be any of {listing(labels)}. List those to keep, in quotes.")
    if (condition.min, condition.max) != (None, None) and column.words.any():
        raise InputError("min and max need numbers, and this column holds text. List the values to keep.")


def _meets(column: Column, condition: Condition) -> Mask:
    meets = column.present if condition.values is None else column.is_among(condition.values)
    if condition.min is not None:
        meets = meets & (column.numbers >= condition.min)
    if condition.max is not None:
        meets = meets & (column.numbers <= condition.max)
    return meets
