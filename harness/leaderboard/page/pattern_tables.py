"""Tables of one edge pattern: its strongest edges, its pairs of networks and its regions."""

from functools import partial

import numpy as np

from ..board import PatternRecord
from ..numbers import ABSENT
from ..pattern_matrix import PatternMatrix
from ..section import Section
from .answer_tables import yes_or_no
from .html_table import HtmlTable, count_cell, probability_cell, value_cell

_STRONGEST, _MAX_PAIRS = 10, 40

_signed = partial(value_cell, unitless=False, signed=True)


def edges_table(pattern: PatternMatrix) -> HtmlTable:
    lower = np.tril_indices(len(pattern.regions), -1)
    values = pattern.values[lower]
    rows = (
        (pattern.regions[lower[0][edge]], pattern.regions[lower[1][edge]], _signed(values[edge]))
        for edge in np.argsort(-np.abs(values))[:_STRONGEST]
    )
    return HtmlTable(f"Strongest edges: {pattern.record.name}", ["Region", "With", "Covariance"], rows)


def networks_table(section: Section, pattern: PatternRecord) -> HtmlTable:
    """The pairs that were found come first."""
    pairs = sorted(section.networks(pattern), key=lambda pair: (not pair.found, -abs(pair.value)))
    rows = (
        (
            *(pair.network_a, pair.network_b, yes_or_no(None if pair.q is None else pair.found)),
            *(_signed(pair.value), probability_cell(pair.q)),
        )
        for pair in pairs[:_MAX_PAIRS]
    )
    heads = ["Network", "With", "Beyond chance?", "Mean covariance", "q"]
    return HtmlTable(f"Pairs of networks: {pattern.name}", heads, rows, len(pairs), names=2)


def network_summary_table(section: Section, pattern: PatternRecord) -> HtmlTable:
    rows = (
        (row.network, count_cell(row.regions), value_cell(row.strength, False), count_cell(row.pairs_found))
        for row in section.standings.network_summary
        if (row.model, row.target) == (pattern.model, pattern.name)
    )
    return HtmlTable(f"Networks: {pattern.name}", ["Network", "Regions", "Strength", "Pairs with q < 0.05"], rows)


def regions_table(section: Section, pattern: PatternRecord) -> HtmlTable:
    regions = section.regions(pattern)
    rows = (
        (
            *(row.region, row.network or ABSENT, value_cell(row.strength, False), _signed(row.value)),
            *(yes_or_no(None if row.q is None else row.found), probability_cell(row.q)),
        )
        for row in regions[: 2 * _STRONGEST]
    )
    heads = ["Region", "Network", "Strength", "Mean covariance", "Mean beyond chance?", "q"]
    return HtmlTable(f"Strongest regions: {pattern.name}", heads, rows, len(regions))
