"""One benchmark's place on the page: which parts it has, and the figures of each."""

from functools import cached_property

from ..figures import Figure, benchmark_figures
from ..methods import Passage, methods
from ..pattern_matrix import PatternMatrix, PatternRows, shown_patterns
from ..section import Section
from .picker import Picker, picker


class Chapter:
    def __init__(self, section: Section, number: int, patterns: PatternRows) -> None:
        self.section, self.anchor = section, f"benchmark-{number}"
        self.patterns: list[PatternMatrix] = list(shown_patterns(section, patterns))
        self._figures = list(benchmark_figures(section, self.patterns))

    @cached_property
    def parts(self) -> dict[str, str]:
        """The title of each part that has something to show, by the name of its template."""
        standings = self.section.standings
        wanted = {
            ("ranking", "Ranking"): standings.rankings or standings.notes,
            ("targets", "By target" if len(self.section.record.targets) > 1 else "By metric"): self.picker.total > 1,
            ("variants", "Variants"): self.figures("each"),
            ("comparisons", "Comparisons"): standings.comparisons or standings.pairs,
            ("chance", "Above chance?"): standings.permutations,
            ("subgroups", "By subgroup"): standings.subgroups or standings.subgroup_notes,
            ("curves", "Learning curves"): standings.curves,
            ("tuning", "Tuning"): standings.tuning or standings.selections,
            ("training", "Training curves"): self.figures("training"),
            ("patterns", "Which edges"): standings.patterns,
            ("subjects", "Subjects and folds"): True,
            ("methods", "Methods"): True,
        }
        return dict(part for part, shown in wanted.items() if shown)

    @cached_property
    def picker(self) -> Picker:
        return picker(self.section)

    @cached_property
    def passages(self) -> list[Passage]:
        return methods(self.section)

    def figures(self, kinds: str, *about: str) -> list[Figure]:
        """Those of the `kinds`, which spaces separate. With `about`, only those that are about these names."""
        return [one for one in self._figures if one.kind in kinds.split() and about in ((), one.about)]
