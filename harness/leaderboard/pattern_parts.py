"""The rows that sum patterns up: by pair of networks, by region, and by network."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import pyarrow as pa

from .board import NetworkPair, NetworkSummary, RegionStrength


class PartRows(NamedTuple):
    pairs: tuple[NetworkPair, ...]
    regions: tuple[RegionStrength, ...]
    summary: tuple[NetworkSummary, ...]


def part_rows(table: pa.Table) -> PartRows:
    """From one benchmark's stored `pattern_parts`."""
    rows = table.to_pylist()
    pairs = tuple(NetworkPair(**row) for row in rows if row["region"] is None)
    regions = tuple(
        RegionStrength(**row, network=row["network_a"], strength=row["positive"] - row["negative"])
        for row in rows
        if row["region"] is not None
    )
    return PartRows(pairs, regions, tuple(_summary(pairs, regions)))


def _summary(pairs: Sequence[NetworkPair], regions: Sequence[RegionStrength]) -> Iterator[NetworkSummary]:
    found = Counter(
        (one.model, one.target, network) for one in pairs if one.found for network in {one.network_a, one.network_b}
    )
    members: dict[tuple[str, str, str], list[RegionStrength]] = {}
    for region in regions:
        if region.network:
            members.setdefault((region.model, region.target, region.network), []).append(region)
    for (model, target, network), own in members.items():
        yield NetworkSummary(
            model=model,
            target=target,
            network=network,
            regions=len(own),
            strength=fmean(one.strength for one in own),
            positive=fmean(one.positive for one in own),
            negative=fmean(one.negative for one in own),
            pairs_found=found[model, target, network],
        )
