"""What an author should read before submitting: what the harness cannot know, and the leaderboard's own notes."""

from collections.abc import Iterator, Sequence

from ..leaderboard.blocks import Block, Heading, Items
from ..leaderboard.markdown import to_markdown
from ..leaderboard.numbers import joined
from ..leaderboard.outline import why_absent
from ..leaderboard.section import Section


def checklist(sections: Sequence[Section], warnings: Sequence[str]) -> str:
    blocks: list[Block] = [Heading("Before you submit", 1), Items([*warnings, *_to_add(sections)])]
    for section in sections:
        absent = [why_absent(model) for model in section.record.models if model.status != "done"]
        if notes := [*absent, *section.standings.notes, *section.standings.subgroup_notes]:
            blocks += [Heading(f"Notes on {section.record.name}"), Items(notes)]
    return to_markdown(blocks)


def _to_add(sections: Sequence[Section]) -> Iterator[str]:
    datasets = {dataset.name: dataset for section in sections for dataset in section.datasets}
    if real := [name for name, dataset in datasets.items() if not dataset.simulated]:
        yield (
            f"For {joined(real)}, add what the harness cannot know: recruitment, ethical approval, acquisition, "
            "preprocessing, the atlas’s source, and what each target measures."
        )
    yield from (f"Follow the terms of {name}: {one.credit}" for name, one in datasets.items() if one.credit)
    yield "Models, views and columns have the names that your benchmarks file gives them. Rename them there."
    yield "Nothing is corrected for the number of benchmarks, or for other analyses that you tried. Report those too."
    if not sections[0].run.date:
        yield (
            "These results were stored without the plugins’ descriptions, so the methods only name the plugins. Run "
            "harness bench again for full methods."
        )
    elif silent := list(dict.fromkeys(name for section in sections for name in _undescribed(section))):
        yield f"These plugins do not describe themselves, so describe and cite them yourself: {joined(silent, 40)}."


def _undescribed(section: Section) -> Iterator[str]:
    run, record = section.run, section.record
    yield from (dataset.plugin for dataset in section.datasets if not dataset.description)
    steps = (step for recipe in record.recipes for step in (recipe.model, *recipe.transforms))
    yield from (step.plugin for step in steps if not step.description)
    yield from (metric for metric in record.metrics if metric not in run.metrics)
    yield from (row.test for row in section.standings.comparisons if row.test and row.test not in run.comparators)
