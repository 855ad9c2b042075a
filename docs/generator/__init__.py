"""Writes the manual's reference pages from the options and docstrings in the code."""

from collections.abc import Iterable
from pathlib import Path

from .commands import commands_page
from .interface import interface_page
from .options import INTRODUCTIONS, keys_page, plugins_page

DOCS = Path(__file__).parents[1]
NOTICE = "<!-- `make docs` writes this page. To change it, edit the description in the code. -->"


def reference_pages() -> dict[Path, str]:
    """The text that each generated page should have."""
    pages: dict[str, Iterable[str]] = {
        "reference/keys.md": keys_page(),
        **{f"reference/{kind}.md": plugins_page(kind) for kind in INTRODUCTIONS},
        "reference/commands.md": commands_page(),
        "interface.md": interface_page(),
    }
    return {DOCS / name: "\n\n".join(filter(None, [NOTICE, *blocks])) + "\n" for name, blocks in pages.items()}
