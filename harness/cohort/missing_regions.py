"""Which regions are removed for all subjects.

Who lacks a region can betray a site or a diagnosis, and filling the gap with zeros would hand that to the models.
"""

from collections.abc import Sequence

import numpy as np

from ..interface.arrays import Indices, Mask
from ..interface.faults import InputError, listing
from .edge_summary import EdgeSummary, summarise
from .edges import CleanEdges

MAX_LACKING = 0.02
"""The share of subjects who may lack a region that is kept."""


def clean_edges(edges: CleanEdges, subjects: Sequence[str], impute: str) -> tuple[CleanEdges, EdgeSummary]:
    found = summarise(edges, subjects)
    lacking, kept = found.lacking[found.usable], edges.regions
    if not len(kept):  # A table of features.
        return edges, found
    if impute == "drop-regions":
        kept = lacking.sum(axis=0) == 0
        if not kept.all() and kept.sum() < 3:
            raise InputError('nearly every region is without signal in some subject. Use "zero".', key="impute")
    elif impute == "auto":
        kept = _without_common_gaps(lacking.sum(axis=0) <= MAX_LACKING * len(lacking), found)
        if 4 * (~kept).sum() > len(kept):
            raise _too_many(kept, found, subjects)
    return with_regions(edges, found, subjects, np.flatnonzero(kept))


def with_regions(
    edges: CleanEdges, found: EdgeSummary, subjects: Sequence[str], kept: Indices
) -> tuple[CleanEdges, EdgeSummary]:
    """With only the `kept` ones of the source's regions. A subject who lacked most edges stays unusable."""
    if np.array_equal(kept, edges.kept):
        return edges, found
    edges = edges.with_regions(kept)
    narrower = summarise(edges, subjects)
    narrower.missing[~found.usable] = edges.edge_count
    return edges, narrower


def _without_common_gaps(kept: Mask, found: EdgeSummary) -> Mask:
    """Also removes one region of each single edge that many subjects lack, far more than lack the other edges."""
    common = found.gaps > max(MAX_LACKING * found.usable.sum(), 5 + 4 * np.median(found.gaps))
    ends, kept = np.array(np.tril_indices(len(kept), -1))[:, common], kept.copy()
    while (ends := ends[:, kept[ends].all(axis=0)]).size and 4 * (~kept).sum() <= len(kept):
        kept[np.bincount(ends.ravel()).argmax()] = False
    return kept


def _too_many(kept: Mask, found: EdgeSummary, subjects: Sequence[str]) -> InputError:
    cost = np.where(found.usable, found.missing, 0)
    worst = np.argsort(-cost, kind="stable")[: min(5, np.count_nonzero(cost))].tolist()
    return InputError(
        f"{(~kept).sum():,} of the {len(kept):,} regions lack signal in over {MAX_LACKING:.0%} of the subjects, which "
        f"is too many to remove. These subjects lack the most: {listing(subjects[row] for row in worst)}. Leave such "
        'scans out of the dataset, or write "drop-regions" to remove the regions all the same. "zero" fills the gaps, '
        "and lets models learn from who lacks a region.",
        key="impute",
    )
