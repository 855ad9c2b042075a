"""The subjects of one benchmark, with their targets, confounds and groups. All its models get this same sample."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..interface.arrays import Floats, Indices, Mask
from ..interface.faults import Faults, InputError, listing
from ..interface.identifiers import may_identify, subject_key
from ..interface.limits import MAX_TARGETS
from ..interface.models import Target
from ..spec.keys import Benchmark
from .coding import Coding, encode
from .columns import Column
from .copies import in_any_view
from .groups import link
from .near_copies import regroup
from .number_codes import check_not_a_code
from .other_cohort import check_other_cohort
from .sample_view import SampleView, check_features_of, copies_in
from .selection import Selection
from .subgroups import as_subgroups

_MAX_CLASSES = 1000
_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "val", "valid"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_WITH_UNIT = re.compile(r"[-+$€£]?\d[\d.,]*\s*[%a-z]*")


@dataclass(frozen=True, eq=False)
class Sample:
    subjects: Sequence[str]
    datasets: tuple[str, ...]
    """The training dataset, and then the `test_dataset` if there is one."""
    external: Mask
    """Who comes from the `test_dataset`."""
    views: Mapping[str, SampleView]
    """Those that the benchmark's models use, in the order of the file."""
    groups: Indices
    group_names: Sequence[str]
    grouped_by: tuple[str, ...]
    targets: tuple[Target, ...]
    values: Floats
    """Subjects x targets, NaN where missing. A class is its position in `Target.classes`."""
    confounds: tuple[Coding, ...]
    design: Floats
    """Subjects x coded confounds."""
    residualize_edges: bool
    columns: Mapping[str, Column]
    """Every column that the benchmark or its models use."""
    by: Mapping[str, Column]
    """The columns whose levels are scored apart."""
    identifying: frozenset[str]
    """The columns of `where` whose values may name a subject or a group."""
    given_split: Column | None
    dropped: Mapping[str, int]
    warnings: tuple[str, ...]
    """Sentences for the user. They may name subjects, so they are never published."""
    duplicates: int
    """Subjects who share a connectome across groups, where that is allowed."""
    near_copies: int
    """Subjects who were put in one group with a near copy."""
    separated_copies: int
    """Test subjects with a near copy on the other side of a given split."""
    best: Mapping[str, float]
    """For simulated targets, the best score that any model can expect."""

    def __len__(self) -> int:
        return len(self.subjects)

    @cached_property
    def distances(self) -> Floats:
        """About how far each subject lies from the mean one, in the view where they stand out most."""
        return np.asarray(np.max([view.distances for view in self.views.values()], axis=0))


def check_targets(benchmark: Benchmark) -> None:
    """What can be told without the data."""
    faults = Faults()
    if len(benchmark.targets) > MAX_TARGETS:
        faults.add(f"{len(benchmark.targets):,} targets, and the limit is {MAX_TARGETS:,}. Use fewer.", "targets")
    if "(mean)" in benchmark.targets:
        faults.add('"(mean)" is the name of the mean over targets. Rename the column.', "targets")
    if both := [name for name in benchmark.confounds if name in benchmark.targets]:
        faults.add(f"{listing(both)} is also a target, so nothing would be left to predict. Remove it.", "confounds")
    faults.raise_any()


def make_sample(
    selections: Sequence[Selection], benchmark: Benchmark, covariates: Sequence[str], labels: Collection[str] = ()
) -> Sample:
    """`covariates` are the columns that models and transforms ask for. Those in `labels` are always classes."""
    first, faults = selections[0], Faults()
    coded = [*benchmark.targets, *benchmark.confounds, *covariates]
    if len(selections) > 1:
        with faults.at("test_dataset"):
            check_other_cohort(first, selections[1], coded, distinct=benchmark.distinct_subjects)
        faults.raise_any()
    subjects = [one.dataset.subjects[row] for one in selections for row in one.rows]
    used = [*coded, *(benchmark.split.match or ()), *benchmark.where, *benchmark.by]
    columns = {name: Column.joined([one.column(name) for one in selections]) for name in used}
    views = list(zip(*(one.views for one in selections), strict=True))
    declared, names = _groups(selections)
    with faults.at():
        copies, given = in_any_view(filter(None, map(copies_in, views)), len(subjects)), _given_parts(selections)
        regrouped = regroup(subjects, declared, copies, given, allowed=benchmark.split.allow_duplicates)
    targets = []
    for name in benchmark.targets:
        with faults.at("targets"):
            targets.append(_target(columns[name]))
    for parts in views:
        with faults.at("targets"):
            check_features_of(parts, [columns[name] for name in benchmark.targets])
    by = {}
    for name in benchmark.by:
        with faults.at("by"):
            by[name] = as_subgroups(columns[name])
    classed = [target.name for target in targets if target.classes]
    if classed and benchmark.confounds and benchmark.residualize == "targets":
        faults.add(
            f"confounds cannot be regressed from the class target {listing(classed)}. "
            'Write residualize = "edges", or give it a benchmark without confounds.',
            "confounds",
        )
    faults.raise_any()
    values = np.empty((len(subjects), len(targets)), order="F")
    for position, target in enumerate(targets):
        column = columns[target.name]
        if target.classes:
            values[:, position] = np.array([*map(target.classes.index, column.levels[0]), np.nan])[column.levels[1]]
        else:
            values[:, position] = column.numbers
    confounds = tuple(Coding.of(columns[name]) for name in sorted(benchmark.confounds))
    _check_codes(benchmark, [name for name in covariates if name not in labels], columns, targets, values)
    bests = [view.cohort.best for view, _ in first.views]
    return Sample(
        subjects=subjects,
        datasets=tuple(one.dataset.name for one in selections),
        external=np.arange(len(subjects)) >= len(first.rows),
        views={view.name: view for view in map(SampleView.of, views)},
        groups=regrouped.groups,
        group_names=[names[group] for group in declared[np.unique(regrouped.groups, return_index=True)[1]].tolist()],
        grouped_by=tuple(dict.fromkeys(name for one in selections for name in one.grouped_by)),
        targets=tuple(targets),
        values=values,
        confounds=confounds,
        design=encode(confounds, [columns[coding.column] for coding in confounds], len(subjects)),
        residualize_edges=bool(confounds) and benchmark.residualize == "edges",
        columns=columns,
        by=by,
        identifying=frozenset(
            name
            for name, condition in benchmark.where.items()
            for one in selections
            if _identifies(name, condition.values is not None, one)
        ),
        given_split=first.given_split,
        dropped=dict(sum((Counter(one.dropped) for one in selections), Counter())),
        warnings=tuple(warning for one in selections for warning in one.warnings) + regrouped.warnings,
        duplicates=regrouped.duplicates,
        near_copies=regrouped.joined,
        separated_copies=regrouped.separated,
        best={name: best for name, best in bests[0].items() if all(other.get(name) == best for other in bests)},
    )


def _identifies(name: str, listed: bool, selection: Selection) -> bool:
    column = selection.dataset.column(name)
    if name in selection.grouped_by:
        return True
    if listed:
        return may_identify(column.distinct, int(column.present.sum()))
    persons = {subject_key(person) for person in selection.dataset.persons}
    return 2 * sum(subject_key(label) in persons for label in column.levels[0]) > len(persons)


def _target(column: Column) -> Target:
    if column.distinct < 2:
        problem = "is constant over" if column.distinct else "is missing for all of"
        raise InputError(f'"{column.name}" {problem} the selected subjects. Choose another target, or other subjects.')
    if column.kind == "continuous":
        return Target(column.name)
    labels = column.levels[0]
    units = len(labels) > 10 and not column.declared and all(map(_WITH_UNIT.fullmatch, labels))
    if units or len(labels) > min(_MAX_CLASSES, max(2, column.present.sum() / 2)):
        raise InputError(
            f'"{column.name}" would have {len(labels):,} classes, such as {listing(labels, 3)}. If these are numbers, '
            "write them without units or other text."
        )
    if column.positive is None:
        return Target(column.name, labels)
    if not len(members := np.flatnonzero(column.is_among([column.positive]))):
        raise InputError(f'no selected subject has the `positive` class of "{column.name}". Choose another class.')
    positive = labels[column.levels[1][members[0]]]
    return Target(column.name, (*(label for label in labels if label != positive), positive))


def _groups(selections: Sequence[Selection]) -> tuple[Indices, list[str]]:
    """Each subject's group, and each group's name: its first member's labels, or else that member."""
    persons = [one.dataset.persons[row] for one in selections for row in one.rows]
    columns = [
        Column.joined(
            [
                one.column(name) if name in one.grouped_by else Column(name, np.full(len(one.rows), np.nan))
                for one in selections
            ]
        )
        for name in dict.fromkeys(name for one in selections for name in one.grouped_by)
    ]
    labellings = [column.levels[1] for column in columns]
    # The same identifier in two datasets has been refused, or else is two people.
    within = [f"{number} {one.dataset.persons[row]}" for number, one in enumerate(selections) for row in one.rows]
    if len(set(within)) < len(within):
        labellings.append(np.unique(within, return_inverse=True)[1])
    groups = link(labellings, len(persons))
    names = [
        " / ".join(column.levels[0][code] for column in columns if (code := column.levels[1][first]) >= 0)
        or persons[first]
        for first in np.unique(groups, return_index=True)[1]
    ]
    return groups, names


def _given_parts(selections: Sequence[Selection]) -> tuple[Indices, Mask] | None:
    """Each subject's part in a split that we do not make ourselves, and who is tested in it."""
    if len(selections) > 1:
        parts = np.repeat([0, 1], [len(one.rows) for one in selections])
        return parts, parts == 1
    if (column := selections[0].given_split) is None:
        return None
    labels, parts = column.levels
    tested = np.array([holdout_part(label) in (None, "test") for label in labels])
    return parts, tested[parts]


def holdout_part(label: str) -> str | None:
    """What a label of a given split means: "train", "validation" or "test". None for the label of a fold."""
    return _PARTS.get(re.sub(r"[ _-]?(set|data)$", "", label.casefold()))


def _check_codes(
    benchmark: Benchmark,
    covariates: Sequence[str],
    columns: Mapping[str, Column],
    targets: Sequence[Target],
    values: Floats,
) -> None:
    faults = Faults()
    for name in dict.fromkeys([*benchmark.confounds, *covariates]):
        others = [columns[other] for other in benchmark.confounds if other != name]
        with faults.at("confounds" if name in benchmark.confounds else "models"):
            check_not_a_code(columns[name], encode(list(map(Coding.of, others)), others, len(values)), targets, values)
    faults.raise_any()
