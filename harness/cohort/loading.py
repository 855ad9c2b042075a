"""Loads a dataset through its plugin, and joins its connectomes to its phenotypes by identifier."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..interface.arrays import Indices, Mask
from ..interface.connectomes import region_count
from ..interface.datasets import Cohort, Dataset, Request
from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.identifiers import match_subjects, subject_key
from ..interface.limits import check_shape
from ..spec.tables import DatasetKeys
from .columns import Column, check_cells, check_placeholders, check_sentinels, label_of
from .edges import CleanEdges
from .missing_regions import clean_edges
from .survey import Survey


@dataclass(frozen=True, eq=False)
class Loaded:
    """The subjects who have a connectome, sorted by identifier, so that the order of rows changes nothing."""

    name: str
    cohort: Cohort
    subjects: Sequence[str]
    persons: Sequence[str]
    edges: CleanEdges
    survey: Survey
    in_table: Mask
    columns: Mapping[str, Column]
    without_connectome: int
    encoding: str
    """Of the text files that go with it."""

    @property
    def region_names(self) -> tuple[str, ...] | None:
        names = self.cohort.regions
        return (
            None
            if names is None
            else tuple(str(names[region]) for region in np.flatnonzero(self.edges.regions).tolist())
        )

    def column(self, name: str) -> Column:
        if not self.in_table.any():
            raise InputError(f'"{self.name}" has no phenotypes, and so no column "{name}". Give it `phenotypes`.')
        if name not in self.columns:
            sources = " or ".join(dict.fromkeys(self.cohort.sources.values())) or f'the dataset "{self.name}"'
            raise InputError(f'no column "{name}" in {sources}. {suggest(name, [*self.columns, *self.cohort.columns])}')
        return self.columns[name]

    def find(self, identifiers: Sequence[str]) -> Indices:
        """Each subject's last position in a list that names subjects or persons, or -1.

        Only the dataset can tell that two spellings are two people, so the list is looked up in it.
        """
        found = np.full(len(self.subjects), -1)
        for names in (self.subjects,) if self.cohort.persons is None else (self.persons, self.subjects):
            distinct, owners = np.unique(names, return_inverse=True)
            positions = np.full(len(distinct) + 1, -1)
            positions[match_subjects(identifiers, distinct.tolist())] = np.arange(len(identifiers))
            found = np.where(positions[owners] < 0, found, positions[owners])
        return found


def load_dataset(
    name: str, made: object, keys: DatasetKeys, request: Request, labels: Collection[str], faults: Faults
) -> Loaded:
    """`labels` are the columns that only name things, where numbers and words may mix. Their faults go to `faults`."""
    declared: dict[str, Mapping[Any, object]] = {"kinds": keys.kinds, "missing": keys.missing, "valid": keys.valid}
    named = [column for table in declared.values() for column in table if column is not None]
    cohort = _cohort(made, replace(request, columns=tuple(dict.fromkeys([*request.columns, *named]))))
    written = list(map(label_of, cohort.subjects))
    regions = _checked_regions(cohort, written)
    order = np.array(sorted(range(len(written)), key=lambda row: _natural(written[row])), np.intp)
    subjects = [written[row] for row in order]
    table_rows = _table_rows(subjects, cohort)
    edges, found = clean_edges(CleanEdges(cohort.edges, order, np.ones(regions, bool)), subjects, keys.impute)
    columns = {}
    for title in {*request.columns, *named, *cohort.groups} & set(cohort.phenotypes.columns):
        cells = cohort.phenotypes[title]
        blank = cells.isna().to_numpy()[table_rows] | (table_rows < 0)
        missing = keys.missing.get(None, ()) + keys.missing.get(title, ())
        column = Column.of(title, cells.to_numpy()[table_rows], blank, missing)
        columns[title] = replace(column, declared=keys.kinds.get(title))
    persons = subjects if cohort.persons is None else [str(cohort.persons[row]) for row in order]
    spare = len(cohort.phenotypes) - int((table_rows >= 0).sum())
    encoding = getattr(made, "encoding", "utf-8-sig")
    loaded = Loaded(name, cohort, subjects, persons, edges, found, table_rows >= 0, columns, spare, encoding)
    for key, table in declared.items():
        for title in filter(None, table):
            with faults.at(f"datasets.{name}.{key}"):
                loaded.column(title)
    for title in (title for title in request.columns if title in columns):
        place = f'the column "{title}"' + (f" of {cohort.sources[title]}" if title in cohort.sources else "")
        valid = keys.valid.get(None, ()) + keys.valid.get(title, ())
        with faults.at(f"datasets.{name}"):
            if title not in labels:
                _check_cells(columns, title, subjects, place)
            check_placeholders(columns[title], valid, place)
            check_sentinels(columns[title], cohort.codes.get(title, ()), valid, place)
    return loaded


def _check_cells(columns: dict[str, Column], title: str, subjects: Sequence[str], place: str) -> None:
    try:
        check_cells(columns[title], subjects, place)
    except InputError:
        # Later checks see the numbers alone, or they would report the same words as classes.
        columns[title] = replace(columns[title], text=None)
        raise


def _cohort(made: object, request: Request) -> Cohort:
    try:
        cohort = made.load(request) if isinstance(made, Dataset) else made
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(f"its plugin failed with {type(error).__name__}: {error}. --debug shows where.") from error
    if not isinstance(cohort, Cohort):
        raise InputError(
            f"its plugin gave a {type(cohort).__name__}. It must give a harness.Dataset or harness.Cohort."
        )
    if not isinstance(cohort.edges, np.ndarray) or not hasattr(cohort.phenotypes, "columns"):
        raise InputError("its plugin must give the edges as a numpy array, and the phenotypes as a pandas DataFrame.")
    return cohort


def _checked_regions(cohort: Cohort, subjects: Sequence[str]) -> int:
    if np.ndim(cohort.edges) != 2 or len(cohort.edges) != len(subjects) or not subjects:
        raise InputError(
            f"it has {len(subjects):,} subjects and edges of shape {np.shape(cohort.edges)}. Give one row each."
        )
    regions = region_count(edges := cohort.edges.shape[1])
    if edges < 1 or regions * (regions - 1) != 2 * edges:
        raise InputError(f"{edges:,} edges are not the lower triangle of any matrix. Leave out the diagonal.")
    check_shape(len(subjects), regions)
    if cohort.regions is not None and len(cohort.regions) != regions:
        raise InputError(f"it names {len(cohort.regions):,} regions, and its edges are those of {regions:,}.")
    return regions


def _natural(subject: str) -> tuple[int, str, str]:
    key = subject_key(subject)
    return len(key), key, subject


def _table_rows(subjects: Sequence[str], cohort: Cohort) -> Indices:
    table = list(map(label_of, cohort.phenotypes.index))
    for names, what in (subjects, "connectome"), (table, "row of phenotypes"):
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"subject {listing(repeated)} has more than one {what}. Keep one.")
    rows = match_subjects(subjects, table)
    if table and (rows < 0).all():
        raise InputError(
            f"no subject has both a connectome ({listing(subjects, 3)}) and phenotypes ({listing(table, 3)}). "
            "Check which column holds the identifiers."
        )
    unclaimed = {subject_key(table[row]) for row in np.setdiff1d(np.arange(len(table)), rows).tolist()}
    if unsure := [
        subjects[row] for row in np.flatnonzero(rows < 0).tolist() if subject_key(subjects[row]) in unclaimed
    ]:
        raise InputError(
            f"subject {listing(unsure)} could be any of several rows of phenotypes, which differ in leading zeros or "
            "letter case. Keep one row, or spell it as the connectome does."
        )
    shared = (rows >= 0) & (np.bincount(rows + 1)[rows + 1] > 1)
    if shared.any():
        whose = listing(subjects[row] for row in np.flatnonzero(shared).tolist())
        raise InputError(
            f"the connectomes of {whose} match the same row of "
            "phenotypes, so one person would count twice. Keep one connectome, or give each its own row."
        )
    return rows
