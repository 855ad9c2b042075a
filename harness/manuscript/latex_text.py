"""Escapes text for LaTeX and BibTeX, with commands that need no package and work in any font encoding."""

import re
import unicodedata
from functools import cache

from ..leaderboard.blocks import printable

_COMMANDS = {
    **{special: f"\\{special}" for special in "&%#_"},
    # Written as commands, since BibTeX counts even escaped braces.
    **{"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "\\": r"\textbackslash{}", "$": r"\ensuremath{\$}"},
    **{"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\`{}", '"': r"\texttt{\char34}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    # At the start of a table's row, these would be read as options of the line break before it.
    **{"[": "{[}", "]": "{]}", "*": "{*}"},
    **{"\u2018": "{`}", "’": "{'}", "“": "{``}", "”": "{''}", "–": "{--}", "—": "{---}", "…": r"\ldots{}"},
    **{"ß": r"{\ss}", "ø": r"{\o}", "Ø": r"{\O}", "ł": r"{\l}", "Ł": r"{\L}", "\u0131": r"{\i}"},
    **{"æ": r"{\ae}", "Æ": r"{\AE}", "œ": r"{\oe}", "Œ": r"{\OE}"},
}
_MATH = {
    **{"−": "-", "×": r"\times", "±": r"\pm", "≤": r"\leq", "≥": r"\geq", "°": r"{}^\circ", "·": r"\cdot"},
    **{"²": "{}^2", "³": "{}^3", "µ": r"\mu"},
    **{
        unicodedata.lookup(
            f"GREEK {'CAPITAL' if name[0].isupper() else 'SMALL'} LETTER {name.replace('mbda', 'mda')}"
        ): f"\\{name}"
        for name in re.findall(
            r"\w+",
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi "
            "psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
        )
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def escape(text: str) -> str:
    """A character that has no such command, as in Chinese or Russian, stays as it is."""
    written = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"([-',])(?=\1)(?![-']+\})", r"\1{}", written)  # Two of these in a row would become one sign.


@cache
def _character(character: str) -> str:
    if character in _MATH:
        return rf"\ensuremath{{{_MATH[character]}}}"
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"{{\\{_ACCENTS[marks[0]]}{{{letter}}}}}"
    return _COMMANDS.get(character, character)
