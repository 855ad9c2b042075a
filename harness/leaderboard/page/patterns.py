"""Edge patterns, drawn as matrices of regions."""

import base64
import io
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...interface.arrays import Floats
from ...interface.connectomes import region_count
from ..numbers import number
from ..outline import sign_words
from ..section import MAX_FIGURES, Section
from .html_table import HtmlTable, value_cell
from .plotting import Figure, shortened, text_width

_MAX_PIXELS = 420
_MAX_LABELS = 32
_STRONGEST = 10
_SIDE = 400
_LEVELS = 15
"""Of each sign. Few levels keep the images small."""
_NEGATIVE, _POSITIVE = (38, 118, 204), (214, 64, 42)

PatternRows = Mapping[tuple[str, ...], pa.Table]
"""By benchmark, model and the pattern's name."""


@dataclass(frozen=True)
class Pattern:
    figure: Figure
    strongest: HtmlTable


def drawn_patterns(section: Section, rows: PatternRows) -> Iterator[Pattern]:
    """The first few whose targets are predicted above chance."""
    for pattern in [each for each in section.standings.patterns if each.above_chance][:MAX_FIGURES]:
        edges = rows[section.record.name, pattern.model, pattern.name]
        values = np.nan_to_num(np.concatenate([np.from_dlpack(chunk) for chunk in edges["value"].chunks]).astype(float))
        size = region_count(len(values))
        lower = np.tril_indices(size, -1)
        # Region i first appears in the edge (i, 0).
        names = [edges["region_b"][0].as_py(), *(edges["region_a"][i * (i - 1) // 2].as_py() for i in range(1, size))]
        matrix = np.zeros((size, size))
        matrix[lower] = matrix.T[lower] = values
        subtitle = f"{pattern.model} · red points to {sign_words(pattern)}"
        figure = _matrix_figure(f"Edge pattern: {pattern.name}", subtitle, section.simulated, matrix, names)
        strongest = np.argsort(-np.abs(values))[:_STRONGEST]
        table = (
            [names[lower[0][k]], names[lower[1][k]], value_cell(values[k], unitless=False, signed=True)]
            for k in strongest
        )
        yield Pattern(figure, HtmlTable(["Region", "Region", "Covariance"], table))


def _matrix_figure(title: str, subtitle: str, simulated: bool, matrix: Floats, names: list[str]) -> Figure:
    shown = range(0, len(names), math.ceil(len(names) / _MAX_LABELS))
    labels = {region: shortened(names[region], 150) for region in shown}
    margin, top = 8 + 0.85 * max(map(text_width, labels.values())), Figure.TOP
    figure = Figure(title, subtitle, simulated, margin + _SIDE + 76, top + _SIDE + margin)
    blocks = block_means(matrix, _MAX_PIXELS)
    limit = float(np.quantile(np.abs(blocks), 0.995) or np.abs(blocks).max() or 1)
    levels = np.rint(_LEVELS * np.clip(blocks / limit, -1, 1))
    box = {"x": margin, "y": top, "width": _SIDE, "height": _SIDE}
    figure.add("image", "", href=_image(levels), **box).set("data-regions", json.dumps(names))
    figure.add("rect", "frame", **box)
    for region, label in labels.items():
        along = _SIDE * (region + 0.5) / len(names)
        x, y = margin + along, top + _SIDE + 5
        figure.text(margin - 5, top + along, label, "small end")
        figure.text(x, y, label, "small end", transform=f"rotate(-90 {x:.1f} {y})")
    bar = {"x": margin + _SIDE + 12, "y": top, "width": 10, "height": 140}
    figure.add(
        "image", "", href=_image(np.arange(_LEVELS, -_LEVELS - 1, -1.0)[:, None]), preserveAspectRatio="none", **bar
    )
    figure.add("rect", "frame", **bar)
    for down, value in ((4, limit), (70, 0), (136, -limit)):
        figure.text(margin + _SIDE + 27, top + down, number(value, signed=True) if value else "0", "small")
    return figure


def block_means(matrix: Floats, most: int) -> Floats:
    """A square matrix of at most `most` rows, each cell the mean of a block of neighbours."""
    if len(matrix) <= most:
        return matrix
    starts = np.arange(most) * len(matrix) // most
    sizes = np.diff(starts, append=len(matrix))
    means: Floats = np.add.reduceat(np.add.reduceat(matrix, starts, 0), starts, 1) / np.outer(sizes, sizes)
    return means


def _image(levels: NDArray[np.floating]) -> str:
    """A PNG as a data URL. Zero is transparent, so that it suits light and dark pages."""
    from PIL import Image

    steps = range(-_LEVELS, _LEVELS + 1)
    palette = [(*(_NEGATIVE if step < 0 else _POSITIVE), round(255 * abs(step) / _LEVELS)) for step in steps]
    image = Image.fromarray((levels + _LEVELS).astype(np.uint8))
    image.putpalette([channel for colour in palette for channel in colour], "RGBA")
    # Enlarged, since some editors blur a small image whatever the SVG asks.
    factor = max(1, _MAX_PIXELS // len(levels))
    image.resize((image.width * factor, image.height * factor), Image.Resampling.NEAREST).save(
        file := io.BytesIO(), "PNG"
    )
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
