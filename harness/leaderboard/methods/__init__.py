"""What was run, in sentences that can go into a paper. The page and the manuscript both take them from here."""

from collections.abc import Iterable, Iterator

from ...interface.descriptions import Reference
from ..section import Section
from .data import on_data, on_subjects
from .design import on_design
from .experiments import on_experiments
from .models import model_name, on_models
from .passage import TOPICS, Passage, reference_text
from .software import libraries, on_software
from .statistics import on_statistics

__all__ = [
    "TOPICS", "Passage", "cited", "distinct", "identity", "libraries", "methods", "model_name",
    "on_software", "reference_text",
]  # fmt: skip


def methods(section: Section) -> list[Passage]:
    """The paragraphs on one benchmark, in the order of `TOPICS`."""
    return [passage for passage in _passages(section) if passage.text]


def cited(passages: Iterable[Passage]) -> list[Reference]:
    return distinct(reference for passage in passages for reference in passage.references)


def distinct(references: Iterable[Reference]) -> list[Reference]:
    """In alphabetical order. A work that two plugins cite is listed once."""
    found: dict[tuple[str, str], Reference] = {}
    for reference in references:
        found.setdefault(identity(reference), reference)
    return [found[key] for key in sorted(found)]


def identity(reference: Reference) -> tuple[str, str]:
    return str(reference).casefold(), "".join(filter(str.isalnum, reference.title.casefold()))


def _passages(section: Section) -> Iterator[Passage]:
    yield from on_data(section)
    yield on_subjects(section)
    yield on_design(section)
    yield from on_models(section)
    yield from on_statistics(section)
    yield from on_experiments(section)
    yield on_software(section.run)
