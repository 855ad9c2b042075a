"""Writes a manuscript as LaTeX: parts to put into a journal's template, and one document that shows them all."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from ..interface.descriptions import Reference
from .bibliography import Bibliography, with_citations
from .document import Exhibit, ExportedFigure, ExportedTable, Manuscript, Prose
from .latex_text import escape

_MAX_ROWS_ON_A_PAGE = 40
_CHARACTERS_IN_A_ROW = 120
"""About as many as fit across the page, at the tables' size of type and with the space between columns."""
_NARROWEST_LABEL = 9
_MOST_FLOATS = 40
_SHOWN_AS_CODE = r"\ifdefined\pdftexversion\DeclareUnicodeCharacter{%(code)04X}{{[U+%(code)04X]}\allowbreak{}}\fi"

_DOCUMENT = r"""%% Compile with: pdflatex manuscript; bibtex manuscript; pdflatex manuscript; pdflatex manuscript
\documentclass[10pt,a4paper]{article}
\ifdefined\pdfminorversion\pdfminorversion=7\fi
\usepackage[textwidth=184mm,textheight=247mm]{geometry}
\usepackage{array,booktabs,graphicx,longtable,url}
\usepackage[round]{natbib}
\IfFileExists{lmodern.sty}{\usepackage[T1]{fontenc}\usepackage{lmodern}}{}
\setlength{\LTcapwidth}{\textwidth}
\setlength{\emergencystretch}{3em}
%(characters)s
\begin{document}
%(title)s
\input{methods}
\input{results}

\bibliographystyle{plainnat}
\bibliography{references}

\clearpage
%(tables)s
\clearpage
%(figures)s
\end{document}
"""


def latex_files(manuscript: Manuscript, bibliography: Bibliography) -> dict[str, str]:
    """By path within the manuscript's folder."""
    parts = {
        "methods.tex": _section("Methods", manuscript.methods, bibliography),
        "results.tex": _section("Results", manuscript.results, bibliography),
        "references.bib": bibliography.as_bibtex(),
        **{f"tables/{table.stem}.tex": _table(table) for table in manuscript.tables},
        **{f"figures/{figure.stem}.tex": _figure(figure) for figure in manuscript.figures},
    }
    declared = (_SHOWN_AS_CODE % {"code": ord(one)} + "\n" for one in foreign_characters(parts.values()))
    document = _DOCUMENT % {
        "characters": "".join(declared),
        "title": "\\begin{center}\\Large\\bfseries Simulated data\\end{center}\n" * manuscript.simulated,
        "tables": _inputs("tables", manuscript.tables),
        "figures": _inputs("figures", manuscript.figures),
    }
    return {"manuscript.tex": document, **parts}


def foreign_characters(texts: Iterable[str]) -> list[str]:
    """Those in LaTeX source that pdfLaTeX's standard fonts lack."""
    return sorted({character for text in texts if not text.isascii() for character in text if not character.isascii()})


def _inputs(folder: str, exhibits: Sequence[Exhibit]) -> str:
    """LaTeX holds only so many floats at once, and would set a long table before those that are still waiting."""
    lines = []
    for place, one in enumerate(exhibits):
        is_long = isinstance(one, ExportedTable) and _is_long(one)
        lines += [r"\clearpage"] * (is_long or place % _MOST_FLOATS == _MOST_FLOATS - 1) + [
            rf"\input{{{folder}/{one.stem}}}"
        ]
    return "\n".join(lines)


def _section(title: str, paragraphs: Sequence[Prose], bibliography: Bibliography) -> str:
    def cite(works: list[Reference]) -> str:
        return rf"\citealp{{{','.join(dict.fromkeys(map(bibliography.key, works)))}}}"

    blocks = [rf"\section{{{title}}}"]
    for heading, alike in groupby(paragraphs, lambda prose: prose.heading):
        blocks += [rf"\subsection{{{_breakable(heading)}}}"] * bool(heading)
        for prose in alike:
            written = partial(with_citations, references=prose.references, plain=_with_spaces, cite=cite)
            lines = "\n".join(prose.written(written, _pointer))
            blocks.append(re.sub(r" (?=\\ref\{|= |\\textless\{\} )|(?<= =) |(?<= \\textless\{\}) ", "~", lines))
    return "\n\n".join(blocks) + "\n"


def _with_spaces(text: str) -> str:
    """Escaping trims the spaces that lie beside a citation. Quotation marks around words become curly."""
    text = re.sub(r'(?<= )"([^"]+)"(?=[ .,;]|$)', r"“\1”", text)
    return " " * text.startswith(" ") + _breakable(text) + " " * (text.endswith(" ") and not text.isspace())


def _breakable(text: str, longest: int = 30) -> str:
    """A line may break within a long name."""
    return " ".join(r"\allowbreak{}".join(map(escape, _pieces(word, longest))) for word in text.split())


def _pieces(word: str, longest: int) -> list[str]:
    if _width(word) <= longest:
        return [word]
    return [piece for part in re.split(r"(?<=[_.\[-])", word) for piece in textwrap.wrap(part, longest // 2)]


def _pointer(exhibit: Exhibit) -> str:
    return rf"\ref{{{_label(exhibit)}}}"


def _label(exhibit: Exhibit) -> str:
    return f"{'tab' if isinstance(exhibit, ExportedTable) else 'fig'}:{exhibit.stem}"


def _caption(exhibit: Exhibit) -> str:
    words = rf"\textbf{{{_breakable(exhibit.title)}.}} {_breakable(exhibit.caption)}"
    return rf"\caption[]{{{words}}}\label{{{_label(exhibit)}}}"


def _figure(figure: ExportedFigure) -> str:
    kind = "figure*" if figure.wide else "figure"
    picture = rf"\includegraphics{{figures/{figure.stem}.pdf}}"
    return "\n".join([rf"\begin{{{kind}}}[tp]", r"\centering", picture, _caption(figure), rf"\end{{{kind}}}", ""])


def _is_long(table: ExportedTable) -> bool:
    limit = _label_limit(table)
    lines = sum(max(-(-_width(cell) // limit) for cell in row[: table.labels]) for row in table.rows)
    return lines > _MAX_ROWS_ON_A_PAGE


def _width(text: str) -> int:
    """In average characters. One that pdfLaTeX lacks is shown as its code."""
    return len(text) + sum(map(str.isupper, text)) // 2 + 9 * sum(not one.isascii() for one in escape(text))


def _widths(table: ExportedTable) -> list[int]:
    return [max(map(_width, column)) for column in zip(table.header, *table.rows, strict=True)]


def _label_limit(table: ExportedTable) -> int:
    """The most characters that a column of names may have in one line, for the table to fit across the page."""
    widths = _widths(table)
    names, room = widths[: table.labels], _CHARACTERS_IN_A_ROW - sum(widths[table.labels :]) - 2 * len(widths)
    fitting = (
        limit for limit in range(max(names), _NARROWEST_LABEL, -1) if sum(min(limit, one) for one in names) <= room
    )
    return next(fitting, _NARROWEST_LABEL)


def _table(table: ExportedTable) -> str:
    limit = _label_limit(table)
    wrapped = rf">{{\raggedright\arraybackslash}}p{{{limit / 2:g}em}}"
    kinds = [wrapped if width > limit else "l" for width in _widths(table)[: table.labels]]
    layout = "@{}" + "".join(kinds) + "r" * (len(table.header) - table.labels) + "@{}"
    header, *rows = _rows(table, limit)
    head, size = [r"\toprule", header, r"\midrule"], r"\footnotesize\setlength{\tabcolsep}{4pt}"
    if _is_long(table):
        start = [f"{{{size}", rf"\begin{{longtable}}{{{layout}}}", _caption(table) + r"\\"]
        lines = [
            *start,
            *head,
            r"\endfirsthead",
            *head,
            r"\endhead",
            r"\bottomrule",
            r"\endfoot",
            *rows,
            r"\end{longtable}}",
        ]
    else:
        start = [
            r"\begin{table*}[tp]",
            _caption(table),
            r"\smallskip\centering" + size,
            rf"\begin{{tabular}}{{{layout}}}",
        ]
        lines = [*start, *head, *rows, r"\bottomrule", r"\end{tabular}", r"\end{table*}"]
    return "\n".join([*lines, ""])


def _rows(table: ExportedTable, limit: int) -> Iterator[str]:
    for row in table.header, *table.rows:
        cells = [_breakable(cell, limit) if place < table.labels else escape(cell) for place, cell in enumerate(row)]
        # booktabs reads a bracket after a rule as that rule's option.
        yield re.sub(r"^\(", "{(}", " & ".join(cells)) + r" \\"
