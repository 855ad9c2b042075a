"""A paragraph of the methods, with the works that it cites."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from ...interface.descriptions import Description, Reference
from ...interface.references import CORE_REFERENCES
from ..numbers import joined

Topic = Literal["Data", "Subjects and targets", "Design", "Models", "Statistics", "Further analyses", "Software"]
TOPICS: tuple[Topic, ...] = get_args(Topic)


@dataclass(frozen=True)
class Passage:
    topic: Topic
    sentences: tuple[str, ...]
    """Bare text, which whoever shows it must escape. It cites a reference by its authors and year."""
    references: tuple[Reference, ...]

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


def passage(topic: Topic, sentences: Iterable[str], *sources: Description | None) -> Passage:
    """It cites those of the core's references, and of the `sources`' references, that its sentences mention."""
    said = tuple(filter(None, sentences))
    text = " ".join(said)
    own = {str(one) for source in sources if source for one in source.references}
    known = [
        *(one for source in sources if source for one in source.references),
        *(one for one in CORE_REFERENCES if str(one) not in own),
    ]
    return Passage(topic, said, tuple(dict.fromkeys(one for one in known if str(one) in text)))


def all_of(names: Iterable[str]) -> str:
    return joined(list(names), most=40)


def span(counts: Collection[int]) -> str:
    """Such as "5", or "4 to 5"."""
    return " to ".join(dict.fromkeys(f"{end(counts):,}" for end in (min, max)))


def reference_text(reference: Reference, suffix: str = "") -> str:
    """For a list of references. `suffix` follows the year, to tell two works of the same authors and year apart."""
    authors = ", ".join("et al." if author == "others" else author for author in reference.authors)
    place = ", ".join(filter(None, [f"{reference.journal} {reference.volume}".strip(), page_range(reference)]))
    parts = [f"{authors} ({reference.year}{suffix})", reference.title, place]
    text = " ".join(part if part.endswith((".", "?", "!")) else f"{part}." for part in parts if part)
    return f"{text} doi:{reference.doi}" if reference.doi else text


def page_range(reference: Reference) -> str:
    return reference.pages.replace("--", "-").replace("-", "–")
