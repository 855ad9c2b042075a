"""The parts of a plain document. They hold bare text, which the Markdown and the terminal each escape in their way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    aside: bool = False


@dataclass(frozen=True)
class Items:
    lines: Sequence[str]


@dataclass(frozen=True)
class TableBlock:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many of the first columns say what a row is about. They are aligned left, and the others right."""


Block = Heading | Paragraph | Items | TableBlock


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], labels: int, rest: str = "", most: int = 60
) -> list[Block]:
    """A table of at most `most` rows, with a line that says where the others are."""
    listed = list(rows)
    if len(listed) <= most:
        return [TableBlock(header, listed, labels)]
    others = f"{len(listed) - most:,} more rows are {f'in {rest}' if rest else 'not shown'}."
    return [TableBlock(header, listed[:most], labels), Paragraph(others, True)]


def as_text(name: str) -> str:
    """With control characters spelt out. SVG forbids them, and some reverse the text."""
    return name if name.isprintable() else "".join(one if one.isprintable() else ascii(one)[1:-1] for one in name)


def printable(text: str) -> str:
    """On one line, so that a name cannot move a cursor either."""
    return as_text(" ".join(text.split()))


def escape_formula(cell: str | float | None) -> str | float | None:
    """A spreadsheet would run text that starts like a formula, and shows it as text after an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
