"""Groups: subjects linked through any of several labels."""

from collections.abc import Sequence

import numpy as np

from ..interface.arrays import Indices


def link(labellings: Sequence[Indices], subjects: int) -> Indices:
    """Each subject's group, numbered in the order of first members. A label of -1 links nobody."""
    alone = np.arange(subjects)
    links = []
    for labels in labellings:
        _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
        links.append(np.where(labels < 0, alone, first[inverse]))
    groups = np.unique(links[0] if links else alone, return_inverse=True)[1]
    for leaders in links[1:]:
        groups = link_pairs(groups, alone, leaders)
    return groups


def link_pairs(groups: Indices, one: Indices, other: Indices) -> Indices:
    """The `groups`, with those of each pair of subjects merged."""
    if (groups[one] == groups[other]).all():
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(one)), (groups[one], groups[other])), (len(groups), len(groups)))
    return link([connected_components(graph, directed=False)[1].astype(np.intp)[groups]], len(groups))


def straddlers(groups: Indices, parts: Indices) -> Indices:
    """The groups that have members in more than one of the `parts`."""
    one_part = np.empty(groups.max() + 1, parts.dtype)
    one_part[groups] = parts
    return np.unique(groups[parts != one_part[groups]])
