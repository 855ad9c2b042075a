"""How a plugin describes and cites itself, for the methods section."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    """A publication. Every field is plain text, which the harness escapes for LaTeX, BibTeX and Markdown.

    In an f-string, a reference gives its authors and year. In LaTeX, those words become a citation.

    Attributes:
        authors: Each as "Family, Given". A name without a comma is that of an organisation. End with "others" to
            leave the rest out.
        year: The year of publication.
        title: The title, with the capitals that it should keep.
        journal: The journal, or the proceedings or preprint server.
        volume: The volume.
        pages: The first and last page, as "55-67", or the article's number.
        doi: The DOI, as "10.1000/xyz".

    Example:
        >>> import harness
        >>> ridge = harness.Reference(["Hoerl, Arthur E.", "Kennard, Robert W."], 1970, "Ridge regression")
        >>> f"ridge regression ({ridge})"
        'ridge regression (Hoerl and Kennard, 1970)'
    """

    authors: Sequence[str]
    year: int
    title: str
    journal: str = ""
    volume: str = ""
    pages: str = ""
    doi: str = ""

    def __post_init__(self) -> None:
        _as_texts(self, "authors")
        _check_text(self, "title", "journal", "volume", "pages", "doi")
        if not (self.authors and self.title.strip() and type(self.year) is int):
            raise ValueError("a reference needs its authors, a title, and a year as a whole number")
        if self.doi and not re.fullmatch(r"10\.[\d.]+/[\w.:;()<>\[\]/+-]+", self.doi, re.ASCII):
            raise ValueError(f'"{self.doi}" is not a DOI. Write it as "10.1000/xyz", without an address')

    def __str__(self) -> str:
        names = [author.partition(",")[0].strip() for author in self.authors]
        many = len(names) > 2 or names[-1] == "others"
        return f"{f'{names[0]} et al.' if many else ' and '.join(names)}, {self.year}"


@dataclass(frozen=True)
class Description:
    """What a plugin does, as a paper would say it. It is plain text, and is published, so it names no subject or path.

    | plugin | gives it by | `name` completes |
    |---|---|---|
    | `Model` | `describe(usage)` | "The model NAME was ..." |
    | `Transform` | `describe()` | "Its inputs were first transformed by ..." |
    | `Dataset` | `describe()` | "The dataset NAME came from ..." |
    | `Split` | `describe()` | Nothing, since its summary names the design. Its details and references are used. |
    | `Metric` | the field `description` | "Predictions were scored by ..." |
    | `Comparator` | the field `description` | "Each model was compared with the baseline by ..." |

    A plugin without a description is given by its name, and a model also by its options. So is one whose `describe`
    raises an error, with a warning before the first fit. A subclass does not inherit the description of a class in
    another package, since it does something else. It can call `super().describe(usage)` itself.

    Attributes:
        name: A phrase that can stand within a sentence, such as "kernel ridge regression".
        details: Whole sentences in the past tense. Give each option a sentence of its own, since a sentence is left
            out where a search changes it.
        references: The publications to cite. One that the text does not mention is cited after the `name`.
        libraries: The packages that it uses, by their names on PyPI. The results list their versions.
        abbreviation: For a metric, what stands for it in tables and before an equals sign, such as "MAE".

    Example:
        >>> import harness
        >>> ridge = harness.Reference(["Hoerl, Arthur E.", "Kennard, Robert W."], 1970, "Ridge regression")
        >>> harness.Description("ridge regression", ["The penalty was 10."], [ridge]).cited_name
        'ridge regression (Hoerl and Kennard, 1970)'
    """

    name: str
    details: Sequence[str] = ()
    references: Sequence[Reference] = ()
    libraries: Sequence[str] = ()
    abbreviation: str = ""

    def __post_init__(self) -> None:
        _check_text(self, "name", "abbreviation")
        _as_texts(self, "details")
        _as_texts(self, "libraries")
        references = (self.references,) if isinstance(self.references, Reference) else tuple(self.references)
        if not all(isinstance(one, Reference) for one in references):
            raise TypeError("`references` must be a list of harness.Reference")
        object.__setattr__(self, "references", references)
        if not self.name.strip():
            raise ValueError("a description needs a name")

    @property
    def cited_name(self) -> str:
        """The `name`, followed by the references that the text does not mention."""
        text = " ".join([self.name, *self.details])
        unmentioned = "; ".join(dict.fromkeys(str(one) for one in self.references if str(one) not in text))
        return f"{self.name} ({unmentioned})" if unmentioned else self.name


def _check_text(owner: object, *fields: str) -> None:
    for field in fields:
        if not isinstance(getattr(owner, field), str):
            raise TypeError(f"`{field}` must be text")


def _as_texts(owner: object, field: str) -> None:
    """Make the field a tuple without blank texts. A single text stands for a list of one."""
    given = getattr(owner, field)
    texts = (given,) if isinstance(given, str) else tuple(given)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"`{field}` must be a list of texts")
    object.__setattr__(owner, field, tuple(text for text in texts if text.strip()))
