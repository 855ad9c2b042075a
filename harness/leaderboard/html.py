"""Writes a document as a fragment of HTML for a notebook, which styles it. Every name stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from .blocks import Block, Heading, Items, Paragraph, TableBlock, printable


def to_html(blocks: Iterable[Block]) -> str:
    # The classes keep a notebook from reading names with dollar signs as mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(map(_block, blocks)) + "</div>"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return _element(f"h{level + 1}", text)
        case Paragraph(text, aside):
            return _element("p", text, "opacity: 0.75" if aside else "")
        case Items(lines):
            return f"<ul>{''.join(_element('li', line) for line in lines)}</ul>"
        case TableBlock(header, rows, labels):
            body = "".join(_row("td", row, labels) for row in rows)
            return f"<table><thead>{_row('th', header, labels)}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, cells: Sequence[str], labels: int) -> str:
    styles = (f"text-align: {'left' if column < labels else 'right'}" for column in range(len(cells)))
    return f"<tr>{''.join(_element(tag, cell, style) for cell, style in zip(cells, styles, strict=True))}</tr>"


def _element(tag: str, text: str, style: str = "") -> str:
    opening = f'{tag} style="{style}"' if style else tag
    return f"<{opening}>{escape(printable(text))}</{tag}>"
