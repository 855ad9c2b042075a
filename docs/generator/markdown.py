"""Turns docstrings and default values into Markdown."""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import PurePath

_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n((?:(?:    .*)?\n)+)", re.MULTILINE)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"

    body = [line(row) for row in rows]
    return "\n".join([line(headings), "|" + "---|" * len(headings), *body]) if body else ""


def as_toml(value: object) -> str:
    match value:
        case tuple() | list():
            return f"[{', '.join(map(as_toml, value))}]"
        case PurePath():
            return json.dumps(value.as_posix())
        case float():
            return f"{value:g}".replace("e-0", "e-").replace("e+0", "e")
        case _:
            return json.dumps(value)


@cache
def variable_docstrings(source: str) -> dict[str, str]:
    """The docstrings that follow the variables in the `source` of a module, or of one class."""
    body = ast.parse(source).body
    if len(body) == 1 and isinstance(body[0], ast.ClassDef):
        body = body[0].body
    found = {}
    for statement, following in pairwise(body):
        match statement, following:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
    return found


def entries(docstring: str) -> dict[str, str]:
    """The description of each name under `Args` or `Attributes`."""
    lists = (text for title, text in _SECTION.findall(docstring + "\n") if title in ("Args", "Attributes"))
    return {name: meaning for text in lists for name, meaning in _named(text)}


def summary(docstring: str) -> str:
    """The text before the first section."""
    return _SECTION.split(docstring + "\n")[0].strip()


def docstring_blocks(docstring: str, defaults: Mapping[str, str]) -> Iterator[str]:
    """A docstring in Google's style, with the `defaults` of the names that it lists."""
    yield summary(docstring)
    for title, text in _SECTION.findall(docstring + "\n"):
        if title in ("Args", "Attributes"):
            heading, named = "argument" if title == "Args" else "attribute", _named(text)
            if any(name in defaults for name, _ in named):
                rows = [[f"`{name}`", defaults.get(name, ""), meaning] for name, meaning in named]
                yield table([heading, "default", "meaning"], rows)
            else:
                yield table([heading, "meaning"], [[f"`{name}`", meaning] for name, meaning in named])
        elif title == "Raises":
            yield from (f"**Raises `{name}`:** {' '.join(when.split())}" for name, when in _named(text))
        elif title == "Returns":
            yield f"**Returns:** {' '.join(text.split())}"
        else:
            yield from _example(textwrap.dedent(text).strip())


def _named(text: str) -> list[tuple[str, str]]:
    return re.findall(r"^    ([\w*]+): (.*(?:\n {8}.*)*)", text, re.MULTILINE)


def _example(text: str) -> Iterator[str]:
    if ">>>" not in text:
        yield f"```python\n{text}\n```"
        return
    for paragraph in text.split("\n\n"):
        yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph
