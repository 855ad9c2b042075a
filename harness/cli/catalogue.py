"""What `harness plugins` shows."""

from collections.abc import Iterator

from ..interface.faults import InputError
from ..leaderboard.blocks import Block, Heading, Items, TableBlock
from ..registry.discovery import CATEGORIES, Registry


def describe_plugins(registry: Registry) -> Iterator[Block]:
    for category in CATEGORIES:
        yield Heading(category.capitalize().replace("_", " "), 2)
        rows = [
            [name, plugin.source.label, "any" if plugin.option_names is None else ", ".join(plugin.option_names)]
            for name, claims in registry.claims(category).items()
            for plugin in claims
        ]
        if category == "split_files":
            yield TableBlock(["suffix", "origin"], [row[:2] for row in rows], 2)
        else:
            yield TableBlock(["name", "origin", "options"], rows, 3)
    problems = [f"{source.label} failed to load: {why}" for source, why in registry.broken.items()]
    for category in CATEGORIES:
        for name in registry.claims(category):
            try:
                registry.plugin(category, name)
            except InputError as conflict:
                problems.append(str(conflict))
    if problems:
        yield from (Heading("Problems", 2), Items(problems))
