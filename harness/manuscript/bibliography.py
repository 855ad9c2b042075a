"""The works that a manuscript cites: their keys, their labels, and the BibTeX file."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from string import ascii_lowercase

from ..interface.descriptions import Reference
from ..leaderboard.figures import file_stem
from ..leaderboard.methods import distinct, identity, reference_text
from .latex_text import escape


class Bibliography:
    def __init__(self, references: Iterable[Reference]) -> None:
        self._works, self._keys, self._letters = distinct(references), dict[object, str](), dict[object, str]()
        by_key, by_label = defaultdict[str, list[Reference]](list), defaultdict[str, list[Reference]](list)
        for work in self._works:
            family = file_stem(work.authors[0].partition(",")[0]).replace("-", "") or "work"
            by_key[key := f"{family}{work.year}"].append(work)
            by_label[str(work)].append(work)
            self._keys[identity(work)] = key if len(by_key[key]) == 1 else f"{key}-{len(by_key[key])}"
        for alike in (works for works in by_label.values() if len(works) > 1):
            self._letters |= zip(map(identity, alike), ascii_lowercase, strict=False)

    def key(self, reference: Reference) -> str:
        return self._keys[identity(reference)]

    def label(self, reference: Reference) -> str:
        """With a letter after the year, where two works would have the same label."""
        return f"{reference}{self._letter(reference)}"

    def as_text(self) -> list[str]:
        return [reference_text(work, self._letter(work)) for work in self._works]

    def as_bibtex(self) -> str:
        return "\n".join(map(self._entry, self._works))

    def _letter(self, reference: Reference) -> str:
        return self._letters.get(identity(reference), "")

    def _entry(self, work: Reference) -> str:
        fields = {
            "author": " and ".join(map(_author, work.authors)),
            "title": f"{{{escape(work.title)}}}",  # The second pair of braces keeps its capitals.
            "journal": escape(work.journal),
            "volume": escape(work.volume),
            "pages": "--".join(map(escape, re.split("[-–]+", work.pages))),
            "year": str(work.year),
            "doi": work.doi,
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        return f"@{'article' if work.journal else 'misc'}{{{self.key(work)},\n{lines}}}\n"


def with_citations(
    text: str, references: Sequence[Reference], plain: Callable[[str], str], cite: Callable[[list[Reference]], str]
) -> str:
    """Writes each mention of a reference with `cite`, and the text between with `plain`."""
    labels = sorted(set(map(str, references)), key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, labels))})", text) if labels else [text]
    return "".join(
        cite([one for one in references if str(one) == part]) if place % 2 else plain(part)
        for place, part in enumerate(parts)
    )


def _author(name: str) -> str:
    """Braces keep BibTeX from dividing a name at a space, a comma or the word "and"."""
    family, _, given = (escape(part) for part in name.partition(","))
    family = family if re.fullmatch(r"[A-Za-z-]+", family) else f"{{{family}}}"
    given = given if given.isascii() and not re.search(r",|\band\b", given, re.IGNORECASE) else f"{{{given}}}"
    return f"{family}, {given}" if given else family
