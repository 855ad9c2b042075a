"""Finds the regions that two cohorts have in common, by name where both name them, and else by position."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..interface.arrays import Edges, Indices
from ..interface.faults import InputError
from .loading import LoadedView
from .missing_regions import with_regions

_RELIABLE, _SAME_ATLAS = 0.8, 0.5
"""Correlations between mean connectomes: of two halves of one cohort, and of two cohorts."""


def with_common_regions(views: Sequence[LoadedView]) -> Sequence[LoadedView]:
    """A view in the training dataset and in any `test_dataset`, both with the same regions in the same order."""
    if len(views) == 1 or not all(len(view.edges.regions) for view in views):
        return views
    first, other = views
    everything = np.arange(len(first.edges.regions))
    positions = positions_by_name(first.cohort.regions, everything, other)
    # Where neither way works, the check of the other cohort says why.
    if positions is None or 2 * (positions >= 0).sum() <= min(len(everything), len(other.edges.regions)):
        if len(everything) != len(other.edges.regions):
            return views
        positions = everything
    kept = np.flatnonzero(first.edges.regions & (positions >= 0) & other.edges.regions[positions])
    if len(kept) < 2:
        advice = 'Use impute = "zero".'
        raise InputError(f"the cohorts have no two regions with signal in common. {advice}", key="test_dataset")
    first, other = narrowed(first, kept), narrowed(other, positions[kept])
    if np.array_equal(positions, np.arange(len(other.edges.regions))):
        return first, other
    _check_same_atlas(first, other)
    sentence = (
        f"The cohorts have {len(everything):,} and {len(other.edges.regions):,} regions. They were matched by name, "
        f"and the {(positions >= 0).sum():,} in common were used."
    )
    cohort = replace(other.cohort, how_read=(*other.cohort.how_read, sentence))
    return replace(first, unshared=tuple(np.flatnonzero(positions < 0).tolist())), replace(other, cohort=cohort)


def narrowed(view: LoadedView, kept: Indices) -> LoadedView:
    edges, summary = with_regions(view.edges, view.summary, view.subjects, kept)
    return replace(view, edges=edges, summary=summary)


def region_key(name: object) -> str:
    """AFNI writes a # before each label."""
    return str(name).strip().removeprefix("#").casefold()


def positions_by_name(names: Sequence[str] | None, positions: Indices, view: LoadedView) -> Indices | None:
    """Where the `view` has each of the regions with these `names` and `positions`, or -1.

    It is None where either side has no names, repeats one, or only counts its regions, as any other atlas might.
    """
    if names is None or view.cohort.regions is None:
        return None
    ours, theirs = list(map(region_key, names)), list(map(region_key, view.cohort.regions))
    for keys, places in (ours, positions), (theirs, np.arange(len(theirs))):
        if len(set(keys)) < len(keys) or any(keys == list(map(str, places + first)) for first in (0, 1)):
            return None
    found = {key: position for position, key in enumerate(theirs)}
    return np.array([found.get(key, -1) for key in ours], np.intp)


def _check_same_atlas(first: LoadedView, other: LoadedView) -> None:
    """Two atlases can use the same names for other regions, as Schaefer's do at each resolution."""
    one, two = (np.nan_to_num(view.summary.sampled[view.summary.usable]) for view in (first, other))
    if min(*one.shape, len(two)) >= 10:
        reliability = min(_agreement(each[::2], each[1::2]) for each in (one, two))
        if reliability > _RELIABLE and (agreement := _agreement(one, two)) < _SAME_ATLAS:
            raise InputError(
                f"its regions were matched by name, but the mean connectomes of the two cohorts then correlate by only "
                f"{agreement:.2f}. The names seem to stand for other regions. Check them, and use the same atlas.",
                key="test_dataset",
            )


def _agreement(one: Edges, other: Edges) -> float:
    with np.errstate(all="ignore"):
        return float(np.corrcoef(one.mean(axis=0), other.mean(axis=0))[0, 1])
