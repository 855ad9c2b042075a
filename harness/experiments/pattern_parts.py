"""The parts in which a pattern is summed up and tested: each region's edges, and those of each pair of networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..interface.arrays import Edges, Floats, Mask
from ..results.record import RegionRecord, networks_of

if TYPE_CHECKING:
    from scipy.sparse import csc_array


@dataclass(frozen=True, eq=False)
class Parts:
    """The regions come first, and then the pairs."""

    regions: Sequence[RegionRecord]
    pairs: Sequence[tuple[str, str]]
    """Those that have edges, which a network of one region has not with itself."""
    _members: "csc_array"
    """Parts x edges: 1 where the edge belongs to the part."""

    @classmethod
    def of(cls, regions: Sequence[RegionRecord]) -> "Parts":
        from scipy.sparse import csc_array

        networks = networks_of(regions)
        codes = np.array([networks.index(one.network) if one.network else -1 for one in regions])
        ends = np.array(np.tril_indices(len(regions), -1))
        edges, (low, high) = np.arange(ends.shape[1]), np.sort(codes[ends], axis=0)
        found, pair = np.unique((low * len(networks) + high)[low >= 0], return_inverse=True)
        places = np.concatenate([*ends, len(regions) + pair]), np.concatenate([edges, edges, edges[low >= 0]])
        members = csc_array((np.ones(len(places[0])), places), (len(regions) + len(found), len(edges)))
        pairs = [(networks[code // len(networks)], networks[code % len(networks)]) for code in found.tolist()]
        return cls(regions, pairs, members)

    def __len__(self) -> int:
        return len(self.regions) + len(self.pairs)

    @property
    def is_pair(self) -> Mask:
        return np.arange(len(self)) >= len(self.regions)

    def means(self, edges: Edges | Floats) -> Floats:
        """From rows x edges, rows x parts."""
        means: Floats = (self._members @ edges.T).T / self._members.sum(axis=1)
        return means
