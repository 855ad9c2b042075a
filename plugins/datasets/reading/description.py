"""Sentences on how the files were read. They are published, so they name no subject or path."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from .edges import Filled
from .options import Format, Measure
from .patterns import Scan, are_sessions
from .runs import RunContents


def describe_values(filled: Collection[Filled], form: Format) -> Iterator[str]:
    if "upper" in filled or "lower" in filled:
        yield "One triangle of every matrix was empty, and the other gave the edges."
    if form.fisher_z:
        yield "The stored values were converted from Fisher z to r."


def describe_scans(
    scans: Sequence[Scan], run_counts: Sequence[int], contents: Sequence[RunContents], form: Format, correlations: bool
) -> Iterator[str]:
    """`run_counts` has the number of each scan's runs that were used, and `contents` has an entry for every run."""
    used = [one for one in contents if not one.too_short]
    kinds = Counter(one.kind for one in used)
    held = " and ".join(f"{_counted(count, form.noun)} of {kind}" for kind, count in kinds.items())
    yield f"Connectomes of {used[0].regions:,} regions were read from {held}."
    names = " ".join(path.name for scan in scans for path in scan.runs)
    for what, keys in ("task", "task"), ("atlas", "atlas|seg"):
        if values := sorted(set(re.findall(rf"_(?:{keys})-([A-Za-z0-9]+)", names))):
            yield f"The {what} was {' or '.join(values)}."
    yield from describe_values({one.filled for one in used}, form)
    if volumes := [one.volumes for one in used if one.volumes]:
        yield describe_measure(form.measure, volumes, first=bool(form.volumes), censored=any(o.censored for o in used))
    runs, whose = [count for count in run_counts if count], "session" if are_sessions(scans) else "subject"
    if form.volumes:
        if dropped := len(scans) - len(runs):
            yield f"We dropped {_counted(dropped, whose)} with no run of {form.volumes:,} volumes or more."
        if others := sum(len(scan.runs[count:]) for scan, count in zip(scans, run_counts, strict=True) if count):
            yield f"We left out {_counted(others, 'shorter run')} of the other {whose}s."
    mean = f"which were averaged {'in Fisher z' if correlations else 'as they are, since they are not correlations'}"
    yield f"Each {whose} had {_span(runs)} {form.noun}{f's, {mean}' * (max(runs) > 1)}."


def describe_measure(measure: Measure, volumes: Sequence[int], *, first: bool = False, censored: bool = False) -> str:
    what = "partial correlations (with Ledoit-Wolf shrinkage)" if measure == "partial" else "Pearson correlations"
    after = ", after censoring" * censored
    return f"Each time series gave {what} over {'its first ' * first}{_span(volumes)} volumes{after}."


def describe_series(*, joined: bool = False, second_source: bool = False) -> Iterator[str]:
    """On the time series that models receive."""
    if second_source:
        yield "The time series for models were read from the files beside the matrices."
    if joined:
        yield (
            "Where a scan had several runs, the time series for models were standardised per region and run, and "
            "joined in the order of the files' names."
        )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _span(counts: Sequence[int]) -> str:
    return f"{min(counts):,}" + f" to {max(counts):,}" * (max(counts) > min(counts))
