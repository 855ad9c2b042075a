"""Read-only access to a cohort's edges and time series."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from .arrays import Edges, Floats, Indices
from .faults import InputError

T = TypeVar("T")

_CHUNK_VALUES = 2_000_000


def region_count(edges: int) -> int:
    """Return the largest number of regions whose matrix has at most this number of `edges`."""
    return (1 + math.isqrt(1 + 8 * edges)) // 2


@dataclass(frozen=True, eq=False)
class _CohortArrays:
    """The arrays of one view, the rows that belong to a benchmark's subjects, and the results of `shared`."""

    edges: Edges
    rows: Indices
    regions: int
    timeseries: Sequence[Edges] | None
    one_fold: bool = False
    computed: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Connectomes:
    """The connectomes of some subjects of a cohort. Index it with positions, a mask or a slice to select subjects.

    Edges are finite, and in the order of `numpy.tril_indices(regions, -1)`. If the view is a table of features, or a
    transform has changed the number of columns, `edges` holds those features and `regions` is 0. The core makes these
    objects for a plugin. They are read-only, and `len` counts the subjects. To make one in a test, use `of`.

    Attributes:
        rows: The position of each subject in the whole cohort. Use it to index the results of `shared`.
        covariates: Subjects x covariates, from the phenotypes in `Traits.columns`. A phenotype with classes has an
            indicator column for each class except the first. A missing value becomes the training mean.
        covariate_names: The phenotype that each column of `covariates` comes from.

    Example:
        >>> import harness, numpy as np
        >>> connectomes = harness.Connectomes.of(np.zeros((5, 6), np.float32))
        >>> len(connectomes), connectomes.regions
        (5, 4)
        >>> connectomes[:2].matrices.shape
        (2, 4, 4)
    """

    _cohort: _CohortArrays
    rows: Indices
    covariates: Floats
    covariate_names: tuple[str, ...] = ()
    _views: Mapping[str, _CohortArrays] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        edges: Edges,
        rows: Indices | None = None,
        covariates: Floats | None = None,
        *,
        covariate_names: Sequence[str] = (),
        timeseries: Sequence[Edges] | None = None,
        features: bool = False,
    ) -> "Connectomes":
        """Make a whole cohort from arrays, which are not copied.

        Args:
            edges: Subjects x edges.
            rows: The rows of `edges` that belong to the cohort. By default, all do.
            covariates: The cohort's subjects x covariates.
            covariate_names: The phenotype that each covariate comes from.
            timeseries: A volumes x regions array for each row of `edges`.
            features: Whether the columns are features, even if their number is that of a matrix's edges.
        """
        edges = np.asarray(edges, np.float32)
        rows = np.arange(len(edges)) if rows is None else rows
        covariates = np.empty((len(rows), 0)) if covariates is None else covariates
        regions = region_count(edges.shape[1])
        regions = 0 if features or math.comb(regions, 2) != edges.shape[1] else regions
        arrays = _CohortArrays(edges, rows, regions, timeseries)
        return cls(arrays, np.arange(len(rows)), covariates, tuple(covariate_names))

    @classmethod
    def of_views(cls, views: Mapping[str, "Connectomes"]) -> "Connectomes":
        """Join several `views` of the same subjects, given by name. `edges` and `covariates` come from the first."""
        first = next(iter(views.values()))
        return replace(first, _views={name: view._cohort for name, view in views.items()}) if len(views) > 1 else first

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, subjects: Any) -> "Connectomes":
        return replace(self, rows=self.rows[subjects], covariates=self.covariates[subjects])

    @property
    def edge_count(self) -> int:
        """The number of columns in `edges`."""
        return int(self._cohort.edges.shape[1])

    @property
    def regions(self) -> int:
        """The number of regions, or 0 where the columns are features and not edges."""
        return self._cohort.regions

    @property
    def cohort_size(self) -> int:
        """The number of subjects in the whole cohort, which `rows` and `shared` refer to."""
        return len(self._cohort.rows)

    @property
    def one_fold(self) -> bool:
        """Whether the features were made for this fold alone, so that no other fold reuses the results of `shared`."""
        return self._cohort.one_fold

    @property
    def edges(self) -> Edges:
        """Subjects x edges, as a new array."""
        return self._cohort.edges[self._cohort.rows[self.rows]]

    @property
    def matrices(self) -> Edges:
        """Subjects x regions x regions, as a new array. Each matrix is symmetric, with a zero diagonal.

        A plugin that reads this declares `Traits(matrices=True)`.
        """
        if not self.regions:
            raise InputError("it needs matrices, and was given other features. Use a view with connectomes.")
        lower = np.tril_indices(self.regions, -1)
        position = np.zeros((self.regions, self.regions), np.intp)
        position[lower] = position.T[lower] = np.arange(self.edge_count)
        matrices = np.empty((len(self), self.regions, self.regions), np.float32)
        for part in self.chunks():
            np.take(self[part].edges, position, axis=1, out=matrices[part], mode="clip")
        np.einsum("sii->si", matrices)[:] = 0
        return matrices

    @property
    def timeseries(self) -> list[Edges]:
        """A read-only volumes x regions array for each subject. Subjects may differ in their number of volumes.

        A plugin that reads this declares `Traits(timeseries=True)`. The arrays are mapped from disk.
        """
        if (series := self._cohort.timeseries) is None:
            raise InputError("it uses time series without asking for them. Declare Traits(timeseries=True).")
        return [series[row] for row in self._cohort.rows[self.rows].tolist()]

    @property
    def views(self) -> dict[str, "Connectomes"]:
        """The same subjects in each of the model's views, by name. If there is only one view, its name is empty.

        The other members describe the first view. A model that reads this declares `Traits(several_views=True)`.
        """
        return {name: replace(self, _cohort=arrays, _views={}) for name, arrays in self._views.items()} or {"": self}

    def with_features(self, features: Edges) -> "Connectomes":
        """Make a new cohort of only these subjects, with `features` (subjects x features) in place of the edges."""
        made = Connectomes.of(
            features,
            covariates=self.covariates,
            covariate_names=self.covariate_names,
            timeseries=None if self._cohort.timeseries is None else self.timeseries,
            features=not self.regions or features.shape[1] != self.edge_count,
        )
        return replace(made, _cohort=replace(made._cohort, one_fold=True))

    def edge_range(self, edges: slice) -> Edges:
        """Return subjects x a slice of `edges`, as a new array. The other edges are not copied."""
        return self._cohort.edges[self._cohort.rows[self.rows], edges]

    def chunks(self, at_least: int = 1) -> Iterator[slice]:
        """Yield slices that cover the subjects. Each has a few megabytes of edges, or `at_least` subjects if more."""
        step = max(at_least, _CHUNK_VALUES // self.edge_count)
        return (slice(start, start + step) for start in range(0, len(self), step))

    def shared(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return `function(cohort, *arguments)`, which a worker computes once for all folds and models.

        The cohort includes the test subjects, without their targets. So take from the result only what your own
        subjects would give without the others, such as their rows of a kernel. Do not write to the result.

        Args:
            function: A function defined at the top level of a module. It receives the whole cohort's `Connectomes`,
                without covariates.
            *arguments: Further arguments for the function. They must be hashable.
        """
        key = (function, arguments, *self._views.items())
        if key not in self._cohort.computed:
            size = self.cohort_size
            whole = Connectomes(self._cohort, np.arange(size), np.empty((size, 0)), (), self._views)
            self._cohort.computed[key] = function(whole, *arguments)
        result: T = self._cohort.computed[key]
        return result

    def similarity(self, other: "Connectomes | None" = None) -> Floats:
        """Return the Pearson correlations between subjects' edges, as a new array of these subjects x other subjects.

        Args:
            other: The subjects to compare with. By default, these subjects are compared with each other.
        """
        other = self if other is None else other
        # Computing the whole cohort once is faster if these subjects are a large part of it, or the result is small.
        share = 0.1 if 2 * self.cohort_size <= self.edge_count else 1 / 3
        if other._cohort is self._cohort and max(len(self), len(other)) >= share * self.cohort_size:
            return self.shared(_correlations)[np.ix_(self.rows, other.rows)]
        return _correlations(self, other)

    def _centred_blocks(self, width: int) -> Iterator[Floats]:
        """Yield the edges minus each subject's mean, `width` edges at a time, in one reused buffer."""
        rows, edges = self._cohort.rows[self.rows], self._cohort.edges
        means = np.array([edges[row].mean(dtype=np.float64) for row in rows])[:, None]
        buffer = np.empty((len(rows), min(width, self.edge_count)))
        for start in range(0, self.edge_count, width):
            block = edges[rows, start : start + width]
            yield np.subtract(block, means, out=buffer[:, : block.shape[1]])


def _correlations(left: Connectomes, right: Connectomes | None = None) -> Floats:
    """Correlate subjects one block of edges at a time, to save memory. A subject with constant edges gets 0."""
    width = 4096
    if right is None or right is left:
        products = np.zeros((len(left), len(left)))
        for block in left._centred_blocks(width):
            products += block @ block.T
        left_squares = right_squares = products.diagonal().copy()
    else:
        products = np.zeros((len(left), len(right)))
        left_squares, right_squares = np.zeros(len(left)), np.zeros(len(right))
        for one, two in zip(left._centred_blocks(width), right._centred_blocks(width), strict=True):
            products += one @ two.T
            left_squares += np.vecdot(one, one)
            right_squares += np.vecdot(two, two)
    products /= np.sqrt(np.where(left_squares > 0, left_squares, 1))[:, None]
    products /= np.sqrt(np.where(right_squares > 0, right_squares, 1))
    return products
