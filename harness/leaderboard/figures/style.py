"""The look of every figure. Sizes are in points, at the size that a journal prints."""

from typing import Any

Spec = dict[str, Any]
"""A Vega-Lite specification, or a part of one."""

COLUMN, PAGE = 252, 519
"""The widths of one column (89 mm) and of two (183 mm)."""
FONT_SIZE = 8
SMALLEST_FONT = 7

PAPER, INK, MUTED, RULE, GRID, BAND = "#ffffff", "#1b2129", "#59626d", "#98a1ac", "#e7eaee", "#eef1f4"
BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, GREY = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    "#7b8694",
)
"""The colours of Okabe and Ito, which colour-blind readers can tell apart, and a grey."""

SERIES = BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, INK
SHAPES = "circle", "square", "triangle-up", "diamond", "triangle-down", "cross"
"""One fewer than the colours, so 42 series have a pair of their own."""
DIVERGING = ["#2166ac", "#f7f7f7", "#b2182b"]

CONFIG: Spec = {
    "font": "Arial, Liberation Sans, Helvetica, sans-serif",
    "background": PAPER,
    "padding": 3,
    # Vega-Lite would write each mark's description as an expression. The figure's `alt` describes it instead.
    "aria": False,
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": FONT_SIZE,
        "titleFontSize": FONT_SIZE,
        "titleFontWeight": "normal",
        "labelColor": INK,
        "titleColor": INK,
        "domainColor": RULE,
        "tickColor": RULE,
        "gridColor": GRID,
        "domainWidth": 0.5,
        "tickWidth": 0.5,
        "gridWidth": 0.5,
        "tickSize": 3,
        "tickRound": False,
        "translate": 0,
        "labelLimit": 0,
        "labelSeparation": 4,
    },
    "legend": {
        "orient": "bottom",
        "labelFontSize": FONT_SIZE,
        "titleFontSize": FONT_SIZE,
        "titleFontWeight": "normal",
        "labelColor": INK,
        "titleColor": MUTED,
        "labelLimit": 0,
        "titleLimit": 0,
        "symbolSize": 30,
        "symbolStrokeWidth": 1,
        "gradientThickness": 6,
        "labelOffset": 2,
        "columnPadding": 7,
        "titlePadding": 3,
        "offset": 7,
    },
    "header": {"labelFontSize": FONT_SIZE, "labelColor": INK, "labelPadding": 3, "title": None},
    "title": {"fontSize": SMALLEST_FONT, "fontWeight": "normal", "color": MUTED, "anchor": "end", "offset": 3},
    "text": {"fontSize": SMALLEST_FONT, "color": INK},
    "point": {"filled": True, "opacity": 1, "size": 30},
    "rule": {"strokeWidth": 1},
    "line": {"strokeWidth": 1.1},
}

IN_THE_DARK = {
    **{PAPER: "#14181d", INK: "#e4e8ed", MUTED: "#9aa5b1", RULE: "#66717e", GRID: "#272e37", BAND: "#252d37"},
    **{BLUE: "#4d9fe6", VERMILION: "#ff8f4d", GREEN: "#3fcfa8", SKY: "#b5e2f9", GREY: "#8f9bab"},
}
"""The colours that a dark page replaces."""
