"""Writes a manuscript's methods and results as Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

from ..leaderboard.blocks import Heading, Items, Paragraph, TableBlock
from ..leaderboard.markdown import to_markdown
from .bibliography import Bibliography, with_citations
from .document import Exhibit, Manuscript, Prose


def markdown_files(manuscript: Manuscript, bibliography: Bibliography) -> dict[str, str]:
    """The methods end with the references, and the results with the tables and figures."""
    names = {one.stem: f"Table {place}" for place, one in enumerate(manuscript.tables, 1)}
    names |= {one.stem: f"Figure {place}" for place, one in enumerate(manuscript.figures, 1)}
    methods = [Heading("Methods", 1), *_blocks(manuscript.methods, bibliography, names)]
    results = [to_markdown([Heading("Results", 1), *_blocks(manuscript.results, bibliography, names)])]
    results += [to_markdown([Heading("Tables")])] * bool(manuscript.tables)
    for table in manuscript.tables:
        results.append(to_markdown([_caption(table, names), TableBlock(table.header, table.rows, table.labels)]))
    results += [to_markdown([Heading("Figures")])] * bool(manuscript.figures)
    for figure in manuscript.figures:
        results += [f"![{names[figure.stem]}](figures/{figure.stem}.png)\n", to_markdown([_caption(figure, names)])]
    return {
        "methods.md": to_markdown([*methods, Heading("References"), Items(bibliography.as_text())]),
        "results.md": "\n".join(results),
    }


def _blocks(
    paragraphs: Sequence[Prose], bibliography: Bibliography, names: Mapping[str, str]
) -> Iterator[Heading | Paragraph]:
    for heading, alike in groupby(paragraphs, lambda prose: prose.heading):
        yield from [Heading(heading)] * bool(heading)
        for prose in alike:
            labelled = partial(
                with_citations,
                references=prose.references,
                plain=str,
                cite=lambda works: "; ".join(dict.fromkeys(map(bibliography.label, works))),
            )
            yield Paragraph(" ".join(prose.written(labelled, lambda exhibit: names[exhibit.stem].split()[-1])))


def _caption(exhibit: Exhibit, names: Mapping[str, str]) -> Paragraph:
    return Paragraph(f"{names[exhibit.stem]}. {exhibit.title}. {exhibit.caption}")
