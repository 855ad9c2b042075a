"""Tables of the curves, of the tuning, and of what was run."""

from collections.abc import Iterator, Sequence
from functools import partial

from ...results.record import TargetRecord
from ..board import ChosenOption, CurvePoint
from ..numbers import ABSENT
from ..section import Section
from .html_table import Cell, HtmlTable, count_cell, interval_cell, time_cell, value_cell


def curves_table(section: Section) -> HtmlTable:
    points = [point for curve in section.learning_curves for point in curve]

    def row(point: CurvePoint) -> list[Cell | str]:
        unitless = section.standings.unitless(point.metric)
        scored = value_cell(point.value, unitless), interval_cell(point.low, point.high, unitless)
        return [point.model, point.target, point.metric, count_cell(point.size), *scored]

    heads = ["Model", "Target", "Metric", "Subjects", "Score", "95% interval"]
    return HtmlTable("Learning curves", heads, map(row, points), len(points), names=2)


def tuning_table(section: Section) -> HtmlTable:
    """Where any model had a search, all are listed, so that unequal effort shows."""
    efforts = {effort.model: effort for effort in section.standings.tuning}

    def row(model: str) -> list[Cell | str]:
        if not (effort := efforts.get(model)):
            return [model, Cell("no search", style="muted"), *[Cell(ABSENT, style="muted")] * 8]
        counts = map(count_cell, (effort.trials, effort.failed, effort.stopped_early))
        gap = None if effort.test is None else effort.test - effort.validation
        cell = partial(value_cell, unitless=section.standings.unitless(effort.metric))
        scores = cell(effort.validation), cell(effort.test), cell(gap, signed=True)
        return [model, effort.method, *counts, time_cell(effort.seconds), effort.metric, *scores]

    heads = ["Model", "Search", "Trials per fold", "Failed", "Stopped early", "Time", "Metric", "Validation", "Test"]
    done = (model.name for model in section.record.models if efforts and model.status == "done")
    return HtmlTable("Searches", [*heads, "Test − validation"], map(row, done))


def selections_table(section: Section) -> HtmlTable:
    def row(each: ChosenOption) -> list[Cell | str]:
        edge = Cell(f"{each.at_edge:,} of {each.choices:,}", each.at_edge, "warning")
        return [each.model, each.option, each.summary, edge if each.at_edge else Cell(ABSENT, 0, "muted")]

    found = section.standings.selections
    return HtmlTable("Chosen values", ["Model", "Option", "Chosen", "At an edge"], map(row, found), len(found))


def targets_table(section: Section) -> HtmlTable:
    record = section.record
    known = any(target.best is not None for target in record.targets)

    def row(target: TargetRecord) -> list[Cell | str]:
        kind = f"classes: {', '.join(target.classes)}" if target.classes else "continuous"
        counts = count_cell(target.subjects), count_cell(record.subjects - target.subjects)
        return [target.name, Cell(kind, style="wraps"), *counts, *[value_cell(target.best, unitless=True)] * known]

    heads = ["Target", "Kind", "Subjects", "Missing", *["Best possible r or accuracy"] * known]
    return HtmlTable("Targets", heads, map(row, record.targets), len(record.targets))


def left_out_table(section: Section) -> HtmlTable:
    found = section.standings.left_out
    rows = ((row.target, row.metric, Cell(f"{row.folds:,} of {row.of:,}", row.folds)) for row in found)
    return HtmlTable("Folds left out", ["Target", "Metric", "Folds left out"], rows, len(found))


def models_table(section: Section) -> HtmlTable:
    views = ["View"] if section.record.views else []
    rows: Iterator[Sequence[Cell | str]] = (
        (
            *(model.name, model.plugin, model.status, *[", ".join(model.views)] * len(views)),
            *(model.transform or ABSENT, model.device),
            *(", ".join(model.environment) or ABSENT, count_cell(model.fits)),
            time_cell(model.seconds) if model.status == "done" else Cell(ABSENT),
        )
        for model in section.record.models
    )
    heads = ["Model", "Plugin", "Status", *views, "Transform", "Device", "Environment", "Fits", "Time"]
    return HtmlTable("Models", heads, rows)
