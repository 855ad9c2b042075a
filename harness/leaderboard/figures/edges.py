"""An edge pattern, drawn as a matrix of regions."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np

from ...interface.arrays import Floats
from ..blocks import as_text
from ..numbers import counted, number
from ..outline import sign_words
from ..pattern_matrix import PatternMatrix
from ..section import Section
from .figure import Figure, make_figure
from .parts import data, diverging, fitted, label_angle, label_width, shortening
from .style import DIVERGING, FONT_SIZE, SMALLEST_FONT, Spec

_MAX_PIXELS = 420
_LEVELS = 12
"""Of each sign. Few levels keep the images small."""


def edge_figure(section: Section, pattern: PatternMatrix, width: float) -> Figure:
    """The cells are one image, since 419 regions would be 175,000 shapes."""
    record, size = pattern.record, len(pattern.regions)
    inputs = section.record.inputs[record.view] if record.view else section.record
    networks = [region.network or "none" for region in inputs.atlas] if inputs.networks else []
    order, names = list(range(size)), pattern.regions
    if networks:
        order.sort(key=lambda region: [*inputs.networks, "none"].index(networks[region]))
        names = [networks[region] for region in order]
    room = label_width(names, 0.26 * width)
    side = width - room - 26
    borders = [place for place in range(1, size) if networks and names[place] != names[place - 1]]
    starts = [0, *borders] if networks else list(range(0, size, math.ceil(size * (FONT_SIZE + 1) / side)))
    ends = [*borders, size] if networks else [start + 1 for start in starts]
    labels = _spaced([((start + end) / 2, names[start]) for start, end in zip(starts, ends, strict=True)], side / size)
    blocks = block_means(pattern.values[np.ix_(order, order)], _MAX_PIXELS)
    limit = float(f"{np.quantile(np.abs(blocks), 0.995) or np.abs(blocks).max() or 1:.2g}")
    title = "Regions, by network" if networks else "Region"
    angle = label_angle(labels.values(), side if len(labels) < 8 else 0)
    x, y = (_axis(labels, size, title, room, angle, upright) for upright in (False, True))
    whole = {"x": x, "x2": {"field": "to"}, "y": y, "y2": {"field": "to"}}
    bar = diverging(limit, "Covariance with the prediction", side)
    layers: list[Spec] = [
        {"data": data([{"at": 0, "to": size, "value": 0}]), "mark": "rect", "encoding": {**whole, "color": bar}},
        {
            "data": data([{"at": 0, "to": size, "url": _image(blocks / limit)}]),
            "mark": {"type": "image", "aspect": False, "smooth": False},
            "encoding": {**whole, "url": {"field": "url"}},
        },
        *(
            {
                "data": data({"at": border} for border in borders),
                "mark": {"type": "rule", "color": "black", "strokeWidth": 0.3},
                "encoding": {channel: axis},
            }
            for channel, axis in (("x", x), ("y", y))
            if borders
        ),
    ]
    parameters = [
        {"name": "places", "value": list(labels)},
        {"name": "names", "value": [as_text(name) for name in labels.values()]},
    ]
    ordered = [as_text(pattern.regions[region]) for region in order]
    row, column = np.unravel_index(np.abs(pattern.values).argmax(), pattern.values.shape)
    return make_figure(
        section,
        "pattern",
        record.model,
        record.name,
        title=f"Edge pattern: {record.name}, by {record.model}",
        caption=f"Each cell is the covariance of an edge with the predictions. Red points to {sign_words(record)}. "
        f"Colours stop at ±{limit:g}. Single edges are not tested."
        + " Neighbouring regions are averaged." * (size > _MAX_PIXELS)
        + " Only some of the names have room." * (len(labels) < (len(starts) if networks else size)),
        alt=f"Heat map of the edges between {counted(size, 'region')}. The strongest joins {pattern.regions[row]} and "
        f"{pattern.regions[column]}, at {number(pattern.values[row, column], signed=True)}.",
        width=width,
        chart={**fitted(width, side, layers), "params": parameters, "usermeta": {"regions": ordered}},
    )


def _spaced(labels: Sequence[tuple[float, str]], step: float) -> dict[float, str]:
    """Those that do not run into the one before. A region takes `step` points."""
    kept: dict[float, str] = {}
    for place, name in labels:
        if not kept or (place - max(kept)) * step >= SMALLEST_FONT:
            kept[place] = name
    return kept


def _axis(labels: dict[float, str], size: int, title: str, room: float, angle: int, upright: bool) -> Spec:
    """Its labels come from the chart's parameter `names`, by their place in `places`."""
    name = "names[indexof(places, datum.value)]"
    axis = {"title": title, "values": list(labels), "labelExpr": shortening(room, name), "grid": False, "domain": False}
    axis |= {"labelFontSize": SMALLEST_FONT, "labelOverlap": False, "labelFlush": False, "tickCount": size}
    return {
        "field": "at",
        "type": "quantitative",
        "scale": {"domain": [0, size], "nice": False, "reverse": upright},
        "axis": axis if upright else axis | {"labelAngle": angle},
    }


def block_means(matrix: Floats, most: int) -> Floats:
    """A square matrix of at most `most` rows, each cell the mean of a block of neighbours."""
    if len(matrix) <= most:
        return matrix
    starts = np.arange(most) * len(matrix) // most
    sizes = np.diff(starts, append=len(matrix))
    means: Floats = np.add.reduceat(np.add.reduceat(matrix, starts, 0), starts, 1) / np.outer(sizes, sizes)
    return means


def _image(shares: Floats) -> str:
    """A PNG as a data URL, in the colours of the bar from -1 to 1."""
    from PIL import Image, ImageColor

    stops, steps = np.array([ImageColor.getrgb(colour) for colour in DIVERGING]), np.linspace(-1, 1, 2 * _LEVELS + 1)
    palette = np.stack([np.interp(steps, [-1, 0, 1], channel) for channel in stops.T], axis=1)
    image = Image.fromarray(np.rint(_LEVELS * (np.clip(shares, -1, 1) + 1)).astype(np.uint8))
    image.putpalette(np.rint(palette).astype(np.uint8).tobytes())
    # Enlarged, since some programs blur a small image whatever the file asks.
    side = len(shares) * max(1, _MAX_PIXELS // len(shares))
    image.resize((side, side), Image.Resampling.NEAREST).save(file := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
