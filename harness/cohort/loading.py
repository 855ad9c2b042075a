"""Loads one view of a dataset through its plugin, and joins its connectomes to its phenotypes by identifier."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..interface.arrays import Indices, Mask
from ..interface.connectomes import region_count
from ..interface.datasets import Cohort, Dataset, Request
from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.identifiers import in_natural_order, match_subjects
from ..interface.limits import check_shape
from ..spec.keys import DatasetKeys, declared_for
from ..tables import WrittenNumber
from .atlas import Atlas, atlas_of_cohort, atlas_of_table
from .atlas_table import read_atlas_table
from .cell_checks import CellChecks
from .columns import Column, label_of
from .edge_summary import EdgeSummary
from .edges import CleanEdges
from .feature_tables import check_features, without_missing_codes
from .missing_regions import clean_edges
from .renaming import recoded, renamed, with_new_names, with_positive
from .series import CleanSeries, clean_series
from .table_rows import respelled, row_owners

_BY_COLUMN = "kinds", "missing", "valid", "recode", "positive"


@dataclass(frozen=True, eq=False)
class LoadedView:
    """The subjects who have a connectome, sorted by identifier, so that the order of rows changes nothing."""

    name: str
    """The dataset's."""
    view: str
    cohort: Cohort
    subjects: Sequence[str]
    """As the phenotypes spell them."""
    persons: Sequence[str]
    edges: CleanEdges
    series: CleanSeries | None
    """Where a model asks for them, and the plugin has them."""
    summary: EdgeSummary
    owners: Indices
    """For each row of phenotypes, in rising order, its subject's position. A subject may have none, or several."""
    columns: Mapping[str, Column]
    """With a cell for each row of phenotypes. `column` gives one for each subject."""
    without_connectome: int
    encoding: str
    """Of the text files that go with it."""
    atlas: Atlas
    selected: Mask | None = None
    """The subjects whose rows must agree, if not all."""
    unshared: tuple[int, ...] = ()
    """The regions that were left out because the other cohort of a benchmark has none of that name."""

    @property
    def in_table(self) -> Mask:
        return self.with_any(np.ones(len(self.owners), bool))

    @property
    def region_names(self) -> tuple[str, ...] | None:
        """Of the regions that are kept, or of the features."""
        names = self.cohort.regions
        if self.cohort.features is not None:
            return tuple(map(str, self.cohort.features))
        return None if names is None else tuple(str(names[region]) for region in self.edges.kept.tolist())

    def with_any(self, rows: Mask) -> Mask:
        """The subjects who have one of these rows of phenotypes."""
        return np.bincount(self.owners[rows], minlength=len(self.subjects)) > 0

    def picked(self, rows: Mask, subjects: Mask) -> "LoadedView":
        """As one benchmark sees it: its `subjects` have only these of their rows."""
        kept = rows | ~subjects[self.owners]
        columns = self.columns if kept.all() else {name: column[kept] for name, column in self.columns.items()}
        return replace(self, owners=self.owners[kept], columns=columns, selected=subjects)

    def column(self, name: str) -> Column:
        """Each subject's value, from whichever of their rows have one. Rows that disagree are refused."""
        cells = self.cells(name)
        rows, chosen = np.flatnonzero(cells.present), np.full(len(self.subjects), -1)
        chosen[self.owners[rows]] = rows
        if len(others := rows[chosen[self.owners[rows]] != rows]):
            values = cells.levels[1] if cells.kind == "class" else cells.numbers
            odd = others[values[others] != values[chosen[self.owners[others]]]]
            if len(odd := odd if self.selected is None else odd[self.selected[self.owners[odd]]]):
                both = cells[np.array([odd[0], chosen[self.owners[odd[0]]]])].levels[0]
                whose = listing((self.subjects[subject] for subject in np.unique(self.owners[odd])), 3)
                raise InputError(
                    f"{self.cohort.sources.get(name, 'the phenotype table')} has several rows for {whose}, which "
                    f'disagree in "{name}" ({listing(both)} for the first). If they are visits, pick one with the '
                    "benchmark's `where`, as where = { visit = 1 }. Otherwise correct the table."
                )
        return cells.take(chosen)

    def cells(self, name: str) -> Column:
        """A column with a cell for each row of phenotypes."""
        if not len(self.owners):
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


def load_view(
    name: str, view: str, made: object, keys: DatasetKeys, request: Request, labels: Collection[str], faults: Faults
) -> LoadedView:
    """`labels` are the columns that only name things, where numbers and words may mix. Their faults go to `faults`."""
    keys = with_new_names(keys)
    declared: dict[str, Mapping[Any, object]] = {key: getattr(keys, key) for key in _BY_COLUMN}
    named = [column for table in declared.values() for column in table if column is not None]
    asked = (keys.rename.get(column, column) for column in (*request.columns, *named, *keys.rename))
    cohort = renamed(_cohort(made, replace(request, columns=tuple(dict.fromkeys(asked)))), keys.rename)
    written = list(map(label_of, cohort.subjects))
    regions = _checked_regions(cohort, written)
    cohort = cohort if regions else without_missing_codes(cohort, written, keys)
    order = np.array(sorted(range(len(written)), key=lambda row: in_natural_order(written[row])), np.intp)
    scans, table = [written[row] for row in order], list(map(label_of, cohort.phenotypes.index))
    owners = row_owners(scans, table)
    rows = np.argsort(owners, kind="stable")[(owners < 0).sum() :]
    edges, found = clean_edges(CleanEdges(cohort.edges, order, np.ones(regions, bool)), scans, keys.impute)
    whose = scans if cohort.persons is None else [str(cohort.persons[row]) for row in order]
    persons = respelled(whose, cohort.spellings or table)
    subjects = [
        spelled + scan.removeprefix(person) if scan == person or scan.startswith(f"{person}_ses-") else scan
        for scan, person, spelled in zip(scans, whose, persons, strict=True)
    ]
    columns = {
        title: _column(title, cohort, rows, keys, title in labels or title in cohort.groups)
        for title in {*request.columns, *named, *cohort.groups} & set(cohort.phenotypes.columns)
    }
    spare = len({table[row] for row in np.flatnonzero(owners < 0).tolist()})
    encoding = getattr(made, "encoding", "utf-8-sig")
    given = cohort.timeseries if request.timeseries and regions else None
    series = None if given is None else clean_series(given, order, scans, regions)
    atlas = atlas_of_cohort(cohort, regions) if regions else Atlas(())
    # A view of features may inherit the key from its dataset.
    if keys.atlas_labels and (regions or not view):
        with faults.at(f"datasets.{name}{f'.views.{view}' * bool(view)}.atlas_labels"):
            table_of_regions = read_atlas_table(keys.atlas_labels, encoding, getattr(made, "decimal", None) or "")
            atlas = atlas_of_table(table_of_regions, cohort.regions, regions)
    loaded = LoadedView(
        name, view, cohort, subjects, persons, edges, series, found, owners[rows], columns, spare, encoding, atlas
    )
    for key, by_column in declared.items():
        for title in (title for title in by_column if title and title not in (cohort.features or ())):
            with faults.at(f"datasets.{name}.{key}"):
                loaded.cells(title)
    by_row = [subjects[subject] for subject in loaded.owners.tolist()]
    for title in (title for title in request.columns if title in columns):
        place = f'the column "{title}"' + (f" of {cohort.sources[title]}" if title in cohort.sources else "")
        as_lists = None in keys.missing or None in keys.valid
        checks = CellChecks(columns[title], by_row, place, declared_for(keys.valid, title), as_lists)
        with faults.at(f"datasets.{name}"):
            if title not in labels:
                _check_numbers(checks, columns)
            checks.check_placeholders()
            checks.check_far_values(cohort.codes.get(title, ()), scored=title not in labels and not cohort.simulated)
    return loaded


def _column(title: str, cohort: Cohort, rows: Indices, keys: DatasetKeys, labels: bool) -> Column:
    cells, blank = cohort.phenotypes[title].to_numpy()[rows], cohort.phenotypes[title].isna().to_numpy()[rows]
    missing, kind = declared_for(keys.missing, title), keys.kinds.get(title)
    column = Column.of(title, cells, blank, missing)
    # `valid` can make a label of a word such as NA. Among a measure's numbers, it stays a missing value.
    valid = {str(cell).strip().casefold() for cell in declared_for(keys.valid, title)}
    if valid and (labels or kind == "class" or column.words.any() or not column.present.any()):
        real = np.array([isinstance(cell, WrittenNumber) and cell.text.casefold() in valid for cell in cells], bool)
        column = Column.of(title, cells, blank & ~real, missing)
    column, faults = replace(column, declared=kind), Faults()
    with faults.at("recode"):
        column = recoded(column, keys.recode.get(title, {}))
    with faults.at("positive"):
        column = column if faults else with_positive(column, keys.positive.get(title))
    faults.raise_any()
    return column


def _check_numbers(checks: CellChecks, columns: dict[str, Column]) -> None:
    try:
        checks.check_numbers()
    except InputError:
        # Later checks see the numbers alone, or they would report the same words as classes.
        columns[checks.column.name] = replace(checks.column, text=None)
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
    if cohort.features is not None:
        check_features(cohort.features, *cohort.edges.shape)
        return 0
    regions = region_count(edges := cohort.edges.shape[1])
    if edges < 1 or regions * (regions - 1) != 2 * edges:
        raise InputError(f"{edges:,} edges are not the lower triangle of any matrix. Leave out the diagonal.")
    check_shape(len(subjects), regions)
    if cohort.regions is not None and len(cohort.regions) != regions:
        raise InputError(f"it names {len(cohort.regions):,} regions, and its edges are those of {regions:,}.")
    return regions
