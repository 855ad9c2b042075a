"""Simulated correlation matrices: four networks, whose six couplings differ between subjects."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from harness import Edges, Floats, Indices, in_threads

NETWORKS = 4
PAIRS = np.tril_indices(NETWORKS, -1)
COUPLINGS = len(PAIRS[0])
Coupling = Literal["AB", "AC", "BC", "AD", "BD", "CD"]
"""The networks of each of the `PAIRS`."""

_BACKGROUND_SOURCES = 16
SOURCES = NETWORKS + _BACKGROUND_SOURCES
# Shares of a region's variance. The rest is its own, which keeps every matrix positive definite.
_NETWORK_SHARE, _BACKGROUND_SHARE = 0.55, 0.3
# How much of the background is common to all, to a site, to a family and to one subject.
_COMMON, _SITE, _FAMILY, _OWN = 0.6, 0.25, 0.6, 0.45
# On this grid float32 products and their sums are exact, so every BLAS gives the same bits.
_GRID = 2**11
_CHUNK_VALUES = 500_000


class Memberships(NamedTuple):
    """The family and the site of each subject. Families count up from 0."""

    families: Indices
    sites: Indices


class DrawnConnectomes(NamedTuple):
    edges: Edges
    couplings: Floats
    """Subjects x couplings: the mean of the edges between each pair of networks."""
    loadings: Edges
    """Subjects x regions x sources. It has no subjects unless it was asked for."""


def draw_drives(rng: np.random.Generator, families: Indices) -> Floats:
    """Subjects x couplings: the standard normal value behind each coupling, of which relatives share half."""
    inherited = rng.standard_normal((families[-1] + 1, COUPLINGS))[families]
    drives: Floats = (inherited + rng.standard_normal(inherited.shape)) / np.sqrt(2)
    return drives


def draw_connectomes(
    rng: np.random.Generator, drives: Floats, groups: Memberships, regions: int, cores: int, *, keep_loadings: bool
) -> DrawnConnectomes:
    """A matrix is L L' off the diagonal, where L holds each region's loadings."""
    families, sites = groups
    kept = np.empty((len(families) * keep_loadings, regions, SOURCES), np.float32)
    edges = np.empty((len(families), regions * (regions - 1) // 2), np.float32)
    couplings = np.empty((len(families), COUPLINGS))
    network = _networks(regions)
    averaging = (network == np.arange(NETWORKS)[:, None]) / np.bincount(network)[:, None]
    lower = np.ravel_multi_index(np.tril_indices(regions, -1), (regions, regions))

    def fill(part: slice, loadings: Edges) -> None:
        # A copy of the transpose, since numpy's path for a matrix times its own transpose is slower here.
        matrices = loadings @ loadings.mT.copy()
        np.take(matrices.reshape(len(loadings), -1), lower, axis=1, out=edges[part], mode="clip")
        means = averaging @ loadings
        couplings[part] = (means @ means.mT)[:, *PAIRS]
        if keep_loadings:
            kept[part] = loadings

    list(in_threads(lambda chunk: fill(*chunk), _loadings(rng, drives, families, sites, regions), cores))
    return DrawnConnectomes(edges, couplings, kept)


def edge_weights(weights: Floats, regions: int) -> Floats:
    """The weight of each edge in `couplings @ weights`."""
    network = _networks(regions)
    between = np.zeros((NETWORKS, NETWORKS))
    sizes = np.bincount(network)
    between[PAIRS] = weights / np.outer(sizes, sizes)[PAIRS]
    rows, columns = np.tril_indices(regions, -1)
    return between[network[rows], network[columns]]


def region_names(regions: int) -> list[str]:
    """The network's letter, and the region's number."""
    return [f"{network}{number}" for number, network in enumerate(region_networks(regions), 1)]


def region_networks(regions: int) -> list[str]:
    return ["ABCD"[network] for network in _networks(regions)]


def region_coordinates(regions: int) -> Floats:
    """Regions x 3: made-up places on a spiral through a brain, so that the networks lie from its front to its back."""
    along = 1 - (2 * np.arange(regions) + 1) / regions
    around, width = np.pi * (3 - np.sqrt(5)) * np.arange(regions), np.sqrt(1 - along**2)
    return np.column_stack([55 * width * np.cos(around), 75 * along - 18, 38 * width * np.sin(around) + 18]).round(1)


def _networks(regions: int) -> Indices:
    return np.arange(regions) * NETWORKS // regions


def _loadings(
    rng: np.random.Generator, drives: Floats, families: Indices, sites: Indices, regions: int
) -> Iterator[tuple[slice, Edges]]:
    """A few whole families at a time: subjects x regions x sources, which are the networks and then the background."""
    factors, network = _network_factors(drives), _networks(regions)
    shape = (regions, _BACKGROUND_SOURCES)
    by_site = _COMMON * _normal(rng, 1, *shape) + _SITE * _normal(rng, sites.max() + 1, *shape)
    step = max(1, _CHUNK_VALUES // regions**2)
    for first in range(0, families[-1] + 1, step):
        part = slice(*np.searchsorted(families, (first, first + step)))
        members = families[part] - first
        background = by_site[sites[part]] + _FAMILY * _normal(rng, members[-1] + 1, *shape)[members]
        background += _OWN * _normal(rng, len(members), *shape)
        background *= np.sqrt(_BACKGROUND_SHARE / np.square(background).sum(axis=2, keepdims=True))
        loadings = np.concatenate([factors[part][:, network], background], axis=2)
        yield part, np.divide(np.rint(loadings * _GRID), _GRID, dtype=np.float32)


def _network_factors(drives: Floats) -> Edges:
    """Subjects x networks x networks: scaled Cholesky factors of the networks' correlations."""
    correlations = np.tile(np.eye(NETWORKS), (len(drives), 1, 1))
    # Three correlations of under 1/3 in a row leave the diagonal dominant.
    correlations[:, *PAIRS] = correlations[:, *PAIRS[::-1]] = 0.33 * np.tanh(0.7 * drives)
    return np.linalg.cholesky(_NETWORK_SHARE * correlations).astype(np.float32)


def _normal(rng: np.random.Generator, *shape: int) -> Edges:
    return rng.standard_normal(shape, np.float32)
