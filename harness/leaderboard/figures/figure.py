"""One figure: its words, and the Vega-Lite chart that the page and the export both draw."""

from dataclasses import dataclass

from ..section import Section
from .style import CONFIG, Spec


@dataclass(frozen=True)
class Figure:
    """All its words are bare text, which whoever shows them must escape."""

    benchmark: str
    kind: str
    """Such as "scores" or "learning-curve"."""
    about: tuple[str, ...]
    """The names that tell it from the benchmark's other figures of its kind."""
    title: str
    """A few words, without a full stop. They are not drawn, since a journal sets them with the caption."""
    caption: str
    alt: str
    width: float
    chart: Spec
    """Without the style that all figures share."""

    @property
    def spec(self) -> Spec:
        """The whole specification. One of its units is a point."""
        return {**self.chart, "config": CONFIG}


def make_figure(
    section: Section, kind: str, *about: str, title: str, caption: str, alt: str, width: float, chart: Spec
) -> Figure:
    """Simulated data is marked within the picture too, since that may be shown alone."""
    if section.simulated:
        chart, caption = {**chart, "title": "Simulated data"}, f"{caption} The data is simulated."
    return Figure(section.record.name, kind, about, title, " ".join(caption.split()), alt, width, chart)


def first_of(shown: int, total: int, things: str) -> str:
    """A sentence to add to a caption, if the figure leaves some out."""
    return f" These are the first {shown:,} of {total:,} {things}." if total > shown else ""
