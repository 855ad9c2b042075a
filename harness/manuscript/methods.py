"""One methods section for all of a run's benchmarks. What holds for several of them is said once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..leaderboard.methods import TOPICS, Passage, methods
from ..leaderboard.methods.scopes import merged, scoped
from ..leaderboard.section import Section
from .document import Prose


def methods_section(sections: Sequence[Section]) -> Iterator[Prose]:
    """The benchmarks' paragraphs that start alike become one."""
    alike: dict[tuple[int, str], dict[str, Passage]] = defaultdict(dict)
    for section in sections:
        for passage in methods(section):
            key = TOPICS.index(passage.topic), passage.sentences[0]
            while section.record.name in alike[key]:
                key = key[0], f"{key[1]} "
            alike[key][section.record.name] = passage
    for (topic, _), passages in sorted(alike.items(), key=lambda item: item[0][0]):
        first, *others = merged({name: one.sentences for name, one in passages.items()}, "benchmark")
        if len(passages) < len(sections):
            first = scoped(first, list(passages), "benchmark")
        references = dict.fromkeys(reference for one in passages.values() for reference in one.references)
        yield Prose(TOPICS[topic], [first, *others], list(references))
