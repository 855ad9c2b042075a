"""The parts of a manuscript. They hold bare text, which the LaTeX and the Markdown each escape in their own way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..interface.descriptions import Reference

Value = str | float | None

MAX_TYPESET_ROWS = 600
"""A longer table is cut in LaTeX and Markdown, and whole in its CSV file."""


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure."""

    stem: str
    """The name of its files, which is also its label. No table has the stem of a figure."""
    benchmark: str
    kind: str
    about: tuple[str, ...]
    title: str
    caption: str


@dataclass(frozen=True)
class ExportedFigure(Exhibit):
    wide: bool
    """Whether it needs both columns of a page."""
    files: Mapping[str, bytes] = field(repr=False)
    """By suffix."""


@dataclass(frozen=True)
class ExportedTable(Exhibit):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """At most `MAX_TYPESET_ROWS`, with rounded numbers."""
    labels: int
    """How many of the first columns say what a row is about."""
    values: Sequence[Sequence[Value]]
    """For the CSV file: a header, and then every row with its numbers in full."""


@dataclass(frozen=True)
class Statement:
    """A sentence without its full stop. Its `aside` and the exhibits to `see` follow in one pair of brackets."""

    text: str
    aside: str = ""
    see: Sequence[Exhibit] = ()

    def written(self, escape: Callable[[str], str], pointer: Callable[[Exhibit], str]) -> str:
        """`pointer` gives an exhibit's number."""
        pointers = []
        for noun, kind in ("Table", ExportedTable), ("Figure", ExportedFigure):
            if numbers := [pointer(one) for one in self.see if isinstance(one, kind)]:
                # An exhibit is mentioned once, so those of one statement have consecutive numbers.
                which = f"{numbers[0]} to {numbers[-1]}" if len(numbers) > 2 else " and ".join(numbers)
                pointers.append(f"{noun}{'s' * (len(numbers) > 1)} {which}")
        inside = "; ".join(filter(None, [escape(self.aside), *pointers]))
        return f"{escape(self.text)} ({inside})." if inside else f"{escape(self.text)}."


@dataclass(frozen=True)
class Prose:
    """A paragraph, under its heading. Consecutive paragraphs share a heading."""

    heading: str
    sentences: Sequence[str | Statement]
    references: Sequence[Reference] = ()
    """Those that its sentences cite by authors and year."""

    def written(self, escape: Callable[[str], str], pointer: Callable[[Exhibit], str]) -> list[str]:
        return [escape(one) if isinstance(one, str) else one.written(escape, pointer) for one in self.sentences]


@dataclass(frozen=True)
class Manuscript:
    methods: Sequence[Prose]
    results: Sequence[Prose]
    exhibits: Sequence[Exhibit]
    simulated: bool

    @cached_property
    def tables(self) -> list[ExportedTable]:
        return [one for one in self._in_order if isinstance(one, ExportedTable)]

    @cached_property
    def figures(self) -> list[ExportedFigure]:
        return [one for one in self._in_order if isinstance(one, ExportedFigure)]

    @property
    def _in_order(self) -> Iterable[Exhibit]:
        """Journals number them in the order in which the text first mentions them."""
        statements = (one for prose in self.results for one in prose.sentences if isinstance(one, Statement))
        return {one.stem: one for one in (*(seen for each in statements for seen in each.see), *self.exhibits)}.values()
