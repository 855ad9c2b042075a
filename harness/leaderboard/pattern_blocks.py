"""What the terminal and the Markdown say about the regions and networks of the patterns that are drawn."""

from collections.abc import Iterator, Sequence

from .blocks import Block, Paragraph, table
from .board import LEVEL, PatternMean, Standings
from .numbers import counted, number, probability

_MAX_ROWS = 10


def pattern_part_blocks(standings: Standings) -> Iterator[Block]:
    drawn = {(one.model, one.name) for one in standings.patterns if one.above_chance}
    pairs = [one for one in standings.networks if (one.model, one.target) in drawn]
    regions = [one for one in standings.regions if (one.model, one.target) in drawn]
    if not regions:
        return
    yield Paragraph(_describe(pairs, regions))
    found = sorted((one for one in pairs if one.found), key=lambda one: (one.q, -abs(one.value)))
    if rows := [
        (one.target, one.model, one.network_a, one.network_b, number(one.value, signed=True), probability(one.q))
        for one in found
    ]:
        yield from table(("target", "model", "network", "network", "mean", "q"), rows, 4, "networks.csv", _MAX_ROWS)


def _describe(pairs: Sequence[PatternMean], regions: Sequence[PatternMean]) -> str:
    counts = [
        f"{sum(one.found for one in rows):,} of {counted(tested, noun)}"
        for rows, noun in ((pairs, "network pair"), (regions, "region"))
        if (tested := sum(one.q is not None for one in rows))
    ]
    sentences = [f"Against permuted targets, {' and '.join(counts)} stand out at q < {LEVEL}."] if counts else []
    if untested := sum(one.q is None for one in (*pairs, *regions)):
        sentences.append(
            f"There is no test for {counted(untested, 'mean')}: no permutations were run, or they change nothing, as "
            "when the members of each group share a value and no two groups have the same size."
        )
    if not pairs:
        sentences.append("For pairs of networks, give the dataset `atlas_labels`.")
    return " ".join(sentences)
