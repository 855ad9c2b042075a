"""Lays out a table from its columns. Each has rounded text for typesetting, and full values for the CSV file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..leaderboard.board import Comparison, CurvePoint, Score
from ..leaderboard.figures import file_stem
from ..leaderboard.numbers import ABSENT, probability
from ..leaderboard.outline import target_words
from ..leaderboard.section import Section
from .document import MAX_TYPESET_ROWS, ExportedTable, Value
from .wording import centre, ends


@dataclass(frozen=True)
class TableColumn:
    title: str
    fields: Sequence[str]
    """Its headings in the CSV file."""
    text: Callable[[Any], str]
    values: Callable[[Any], Sequence[Value]]
    is_label: bool = False


def label(title: str, field: str) -> TableColumn:
    """A field that holds a name."""

    def text(row: object) -> str:
        name = getattr(row, field)
        return target_words(name) if field == "target" else str(name or ABSENT)

    return TableColumn(title, [field], text, lambda row: [getattr(row, field)], is_label=True)


def measure(title: str, field: str, write: Callable[[Any], str] = probability) -> TableColumn:
    """A field that holds a number, by default a probability."""
    return TableColumn(title, [field], lambda row: write(getattr(row, field)), lambda row: [getattr(row, field)])


def count(title: str, field: str) -> TableColumn:
    return measure(title, field, "{:,}".format)


def estimate(section: Section, title: str, field: str = "value") -> TableColumn:
    """A score or a difference with its interval. `field` names it in the CSV file."""

    def text(row: Score | CurvePoint | Comparison) -> str:
        return f"{centre(section, row)} ({within})" if (within := ends(section, row)) else centre(section, row)

    def values(row: Score | CurvePoint | Comparison) -> list[Value]:
        return [row.difference if isinstance(row, Comparison) else row.value, row.low, row.high]

    return TableColumn(f"{title} (95% CI)", [field, f"{field}_low", f"{field}_high"], text, values)


def of_part(part: Callable[[Any], object], column: TableColumn) -> TableColumn:
    """The `column` of a `part` of each row. A row may lack that part."""
    return TableColumn(
        column.title,
        column.fields,
        lambda row: column.text(own) if (own := part(row)) else ABSENT,
        lambda row: column.values(own) if (own := part(row)) else [None] * len(column.fields),
        column.is_label,
    )


def make_table(
    section: Section,
    kind: str,
    *about: str,
    title: str,
    caption: str,
    columns: Sequence[TableColumn],
    rows: Sequence[Any],
) -> ExportedTable:
    """Simulated data is marked in the CSV file too, since that may be passed on alone."""
    name, marks = section.record.name, ["simulated"] * section.simulated
    if len(rows) > MAX_TYPESET_ROWS:
        caption += f" These are the first {MAX_TYPESET_ROWS:,} of {len(rows):,} rows, and the CSV file has them all."
    header = ["benchmark", *(field for column in columns for field in column.fields), *["data"] * section.simulated]
    values = [[name, *(value for column in columns for value in column.values(row)), *marks] for row in rows]
    return ExportedTable(
        stem=file_stem(name, kind, *about),
        benchmark=name,
        kind=kind,
        about=about,
        title=title,
        caption=caption + " The data is simulated." * section.simulated,
        header=[column.title for column in columns],
        rows=[[column.text(row) for column in columns] for row in rows[:MAX_TYPESET_ROWS]],
        labels=next((place for place, column in enumerate(columns) if not column.is_label), len(columns)),
        values=[header, *values],
    )
