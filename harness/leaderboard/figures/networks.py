"""An edge pattern, summed up by pairs of networks and by region."""

from collections import Counter
from collections.abc import Iterator

from ..board import PatternRecord
from ..numbers import counted, joined
from ..outline import sign_words
from ..section import Section
from .figure import Figure, first_of, make_figure
from .parts import category, data, diverging, fitted, keyed, label_angle, label_width, quantity
from .style import DIVERGING, PAPER

_MAX_NETWORKS, _MAX_IN_A_COLUMN, _MAX_REGIONS = 45, 18, 15


def network_figures(section: Section, pattern: PatternRecord, column: float, page: float) -> Iterator[Figure]:
    if not (pairs := section.networks(pattern)):
        return
    every = (section.record.inputs[pattern.view] if pattern.view else section.record).networks
    names = every[:_MAX_NETWORKS]
    width = column if len(names) <= _MAX_IN_A_COLUMN else page
    side = width - label_width(names, 0.26 * width) - 26
    cells = {
        (a, b): {"a": a, "b": b, "value": pair.value, "found": pair.found}
        for pair in pairs
        for a, b in ((pair.network_a, pair.network_b), (pair.network_b, pair.network_a))
        if a in names and b in names
    }
    limit = float(f"{max(abs(pair.value) for pair in pairs) or 1:.2g}")
    grid = {
        "data": data(cells.values()),
        "encoding": {
            "x": category("a", names, "Network", 0.26 * width, domain=False, labelAngle=label_angle(names, side)),
            "y": category("b", names, "Network", 0.26 * width, domain=False),
        },
        "layer": [
            {
                "mark": {"type": "rect", "stroke": PAPER, "strokeWidth": 0.75},
                "encoding": {"color": diverging(limit, "Mean covariance (dot: q < 0.05)", side)},
            },
            {
                "transform": [{"filter": "datum.found"}],
                "mark": {"type": "point", "fill": "black", "stroke": "white", "strokeWidth": 0.6, "size": 18},
            },
        ],
    }
    found = [f"{pair.network_a}–{pair.network_b}" for pair in pairs if pair.found]
    tested = any(pair.q is not None for pair in pairs)
    dots = f"A dot marks q < 0.05 against permuted targets: {len(found) or 'none'} of {counted(len(pairs), 'pair')}."
    yield make_figure(
        section,
        "networks",
        pattern.model,
        pattern.name,
        title=f"Networks: {pattern.name}, by {pattern.model}",
        caption=f"Each cell is the mean of the pattern over the edges between two networks. Red points to "
        f"{sign_words(pattern)}. {dots if tested else 'The pairs were not tested.'}"
        + first_of(len(names), len(every), "networks"),
        alt=f"Heat map of {counted(len(names), 'network')}. Pairs that were found: {joined(found, 6) or 'none'}.",
        width=width,
        chart=fitted(width, side, [grid]),
    )


def region_figures(section: Section, pattern: PatternRecord, width: float) -> Iterator[Figure]:
    if not (every := section.regions(pattern)):
        return
    regions = every[:_MAX_REGIONS]
    repeated = Counter(row.region for row in regions)
    names = [
        row.region + f" ({place})" * (repeated[row.region] > 1) + " *" * row.found
        for place, row in enumerate(regions, 1)
    ]
    plot = width - label_width(names, 0.42 * width) - 24
    signs = {"negative": (DIVERGING[0], "square"), "positive": (DIVERGING[-1], "square")}
    bars = {
        "data": data(
            {"region": name, "sign": sign, "value": getattr(row, sign)}
            for name, row in zip(names, regions, strict=True)
            for sign in signs
        ),
        "mark": {"type": "bar", "height": 7},
        "encoding": {
            "y": category("region", names, "Region", 0.42 * width, domain=False),
            "x": quantity("value", "Mean covariance", plot, zero=True),
            "color": keyed("sign", signs, "Edges", plot)["color"],
        },
    }
    stars = " A star marks a region whose signed mean has q < 0.05." * any(row.q is not None for row in every)
    yield make_figure(
        section,
        "regions",
        pattern.model,
        pattern.name,
        title=f"Strongest regions: {pattern.name}, by {pattern.model}",
        caption="The length of a bar is the mean absolute value of the region’s edges. Positive edges point to "
        f"{sign_words(pattern)}.{stars}{first_of(len(regions), len(every), 'regions')}",
        alt=f"Bar chart of regions. The strongest are {joined([row.region for row in regions[:3]])}.",
        width=width,
        chart=fitted(width, max(36, 11 * len(regions)), [bars]),
    )
