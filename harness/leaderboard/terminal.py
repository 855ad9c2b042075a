"""Prints the leaderboard. Text reaches rich as `Text`, so a name such as `[red]` is never markup."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from .blocks import Block, Heading, Items, Paragraph, TableBlock, printable
from .board import Leaderboard
from .outline import outline

GAP = 2
WIDEST_HEADER = 24
ASCII = str.maketrans({"–": "-", "…": "...", "’": "'"})
COLOURS = {"better": "green", "worse": "red", "equivalent": "cyan", "baseline": "dim"}


def print_leaderboard(board: Leaderboard, console: Console) -> None:
    print_blocks(outline(board), console)


def print_blocks(blocks: Iterable[Block], console: Console) -> None:
    console.print(Group(*(part for block in blocks for part in _parts(block, console))))


def _parts(block: Block, console: Console) -> Iterator[RenderableType]:
    match block:
        case Heading(text, level):
            yield Text()
            yield Text(_shown(text, console), "bold")
            if level == 2:
                yield Text("=" * min(console.width, cell_len(_shown(text, console))), "dim")
        case Paragraph(text, aside):
            yield from _wrapped(text, console, style="dim" if aside else "")
        case Items(lines):
            for line in lines:
                yield from _wrapped(line, console, marker="- ")
        case TableBlock():
            for position, part in enumerate(_tables(block, console)):
                yield Group(Text(), part) if position else part


def _shown(text: str, console: Console) -> str:
    """Within the console's encoding, which for a pipe on Windows has few letters."""
    line = printable(text) if console.encoding.startswith("utf") else printable(text).translate(ASCII)
    return line.encode(console.encoding, "backslashreplace").decode(console.encoding)


def _wrapped(text: str, console: Console, marker: str = "", style: str = "") -> Iterator[Text]:
    for position, line in enumerate(Text(_shown(text, console)).wrap(console, console.width - len(marker))):
        yield Text((" " * len(marker) if position else marker) + line.plain.rstrip(), style)


def _tables(table: TableBlock, console: Console) -> Iterator[RichTable]:
    """A number is never cut: long names fold, and columns that still do not fit go to a further table."""
    header, *rows = ([_shown(cell, console) for cell in row] for row in (table.header, *table.rows))
    labels = range(table.labels)
    cells = [max((cell_len(row[column]) for row in rows), default=1) for column in range(len(header))]
    widths = [max(cell, min(cell_len(name), WIDEST_HEADER)) for cell, name in zip(cells, header, strict=True)]
    room = console.width - min(sum(widths[column] + GAP for column in labels), console.width // 3)
    parts: list[list[int]] = [[]]
    for column in range(table.labels, len(header)):
        if parts[-1] and sum(widths[each] + GAP for each in parts[-1]) + widths[column] > room:
            parts.append([])
        parts[-1].append(column)
    for part in parts:
        shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, GAP - 1, 0, 0))
        for column in labels:
            shown.add_column(Text(header[column]), overflow="fold")
        for column in part:
            shown.add_column(Text(header[column]), justify="right", width=widths[column], overflow="fold")
        for row in rows:
            shown.add_row(
                *(Text(row[column]) for column in labels),
                *(Text(row[column], COLOURS.get(row[column], "")) for column in part),
            )
        yield shown
