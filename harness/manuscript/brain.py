"""Draws edge patterns on a glass brain, where the regions have coordinates."""

import io
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..interface.arrays import Floats
from ..leaderboard.figures import PAGE, file_stem
from ..leaderboard.figures.style import DIVERGING, FONT_SIZE, INK, MUTED, SMALLEST_FONT
from ..leaderboard.outline import sign_words
from ..leaderboard.pattern_matrix import PatternMatrix, PatternRows, shown_patterns
from ..leaderboard.section import Section
from .document import ExportedFigure
from .figures import DPI

if TYPE_CHECKING:
    import matplotlib.figure

_MOST_EDGES = 100
_EDGE_SHARE = 0.1
_HEIGHT = 168
_LARGEST_NODE = 34
"""In square points."""
_STYLE: Any = {
    "font.size": FONT_SIZE,
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
    # Text stays text, which journals ask for.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "connectome-harness",
}
_WITHOUT_DATE: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def brain_figures(section: Section, rows: PatternRows) -> Iterator[ExportedFigure]:
    """No name of the user's is drawn, so matplotlib can read none as mathematics. The caption has them."""
    for pattern in shown_patterns(section, rows):
        record = pattern.record
        places = [region.xyz for region in section.record.inputs[record.view].atlas if region.xyz]
        if len(places) != len(pattern.regions) or not pattern.values.any():
            continue
        edges = strongest_edges(pattern.values)
        yield ExportedFigure(
            stem=file_stem(section.record.name, "brain", record.model, record.name),
            benchmark=section.record.name,
            kind="brain",
            about=(record.model, record.name),
            title=f"Edge pattern on a glass brain: {record.name}, by {record.model}",
            caption=f"Lines are the {np.count_nonzero(edges) // 2:,} edges with the largest absolute covariance with "
            f"the predictions. Red points to {sign_words(record)}. Single edges are not tested. A circle’s area is the "
            "mean absolute value of all its region’s edges. The side views each show one hemisphere, and the others "
            "show both." + " The data is simulated." * section.simulated,
            wide=True,
            files=_draw(section, pattern, edges, places),
        )


def strongest_edges(values: Floats) -> Floats:
    """The symmetric matrix `values`, with 0 in place of all but its largest edges."""
    rows, columns = np.tril_indices(len(values), -1)
    order = np.argsort(-np.abs(values[rows, columns]), kind="stable")
    kept, found = order[: max(1, min(_MOST_EDGES, round(_EDGE_SHARE * len(order))))], np.zeros_like(values)
    found[rows[kept], columns[kept]] = values[rows[kept], columns[kept]]
    return found + found.T


def _draw(
    section: Section, pattern: PatternMatrix, edges: Floats, places: Sequence[tuple[float, float, float]]
) -> dict[str, bytes]:
    import matplotlib.figure
    import matplotlib.style

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        figure = matplotlib.figure.Figure(figsize=(PAGE / 72, _HEIGHT / 72))
        _plot(figure, section, pattern, edges, places)
        if section.simulated:
            figure.text(0.995, 0.985, "Simulated data", ha="right", va="top", color=MUTED, size=SMALLEST_FONT)
        files = {}
        for suffix, metadata in _WITHOUT_DATE.items():
            figure.savefig(stream := io.BytesIO(), format=suffix, dpi=DPI, metadata=metadata)
            files[suffix] = stream.getvalue()
        return files


def _plot(
    figure: "matplotlib.figure.Figure",
    section: Section,
    pattern: PatternMatrix,
    edges: Floats,
    places: Sequence[tuple[float, float, float]],
) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize
    from matplotlib.lines import Line2D
    from nilearn.plotting import plot_connectome

    key = pattern.record.model, pattern.record.name
    regions = [row for row in section.standings.regions if (row.model, row.target) == key]
    is_tested = any(row.q is not None for row in regions)
    fills = [INK if row.found else "white" for row in regions] if is_tested else ["white"] * len(places)
    strengths, limit = np.abs(pattern.values).sum(axis=1), float(np.abs(edges).max())
    colours = LinearSegmentedColormap.from_list("pattern", DIVERGING)
    display = plot_connectome(
        edges,
        np.array(places),
        node_color=fills,
        node_size=_LARGEST_NODE * strengths / strengths.max(),
        node_kwargs={"edgecolors": INK, "linewidths": 0.4},
        edge_cmap=colours,
        edge_vmin=-limit,
        edge_vmax=limit,
        edge_kwargs={"linewidth": 0.8},
        display_mode="lyrz",
        figure=figure,
        axes=figure.add_axes((0.005, 0.2, 0.99, 0.74)),
        annotate=False,
        colorbar=False,
        alpha=0.4,
    )
    display.annotate(size=FONT_SIZE)
    for side, (name, across) in {"l": ("L", 0.06), "r": ("R", 0.94)}.items():
        axes = display.axes[side].ax
        axes.text(across, 0.9, name, transform=axes.transAxes, ha="center")
    bar = figure.colorbar(
        ScalarMappable(Normalize(-limit, limit), colours),
        figure.add_axes((0.06, 0.155, 0.36, 0.035)),
        orientation="horizontal",
        label="Covariance with the prediction",
    )
    bar.ax.tick_params(width=0.5, length=2, pad=1.5)
    bar.ax.spines["outline"].set_linewidth(0.5)
    bar.ax.xaxis.labelpad = 2
    kinds = {"Region with q < 0.05": INK, "Other region": "white"} if is_tested else {"Region": "white"}
    handles = [
        Line2D([], [], ls="", marker="o", ms=5, mfc=fill, mec=INK, mew=0.4, label=name) for name, fill in kinds.items()
    ]
    figure.legend(handles=handles, loc="center", bbox_to_anchor=(0.74, 0.12), ncols=2, frameon=False, handletextpad=0.1)
