"""Writes a document as GitHub's Markdown, in which every name stays text."""

import html
import re
from collections.abc import Iterable, Sequence

from .blocks import Block, Heading, Items, Paragraph, TableBlock, printable

# What could be markup where it stands. The rest is left alone, so that AGE_AT_SCAN and q < 0.05 read well as source.
MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
HTML = re.compile(r"&(?=[#\w]+;)|<(?![ \d])|>")
LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+](?:[- ]|$)))")


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_inline(text)}"
        case Paragraph(text):
            return _line(text)
        case Items(lines):
            return "\n".join(f"- {_line(line)}" for line in lines)
        case TableBlock(header, rows, labels):
            rule = "|" + ":--|" * labels + "--:|" * (len(header) - labels)
            return "\n".join([_row(header), rule, *map(_row, rows)])


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_inline, cells))} |"


def _line(text: str) -> str:
    return LIST_MARKER.sub(r"\1\\", _inline(text))


def _inline(text: str) -> str:
    return HTML.sub(lambda found: html.escape(found[0]), MARKUP.sub(r"\\\g<0>", printable(text)))
