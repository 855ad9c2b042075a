"""Sentences on how the files were read. They are published, so they name no subject or path."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from .edges import Filled
from .options import Format
from .patterns import Scan, are_sessions
from .runs import Layout


def describe_values(filled: Collection[Filled], form: Format) -> Iterator[str]:
    if "upper" in filled or "lower" in filled:
        yield "One triangle of every matrix was empty, and the other gave the edges."
    if form.fisher_z:
        yield "The stored values were converted from Fisher z to r."


def describe_scans(scans: Sequence[Scan], files: Sequence[Layout], form: Format, correlations: bool) -> Iterator[str]:
    kinds = Counter(file.kind for file in files)
    held = " and ".join(f"{count:,} file{'s' * (count > 1)} of {kind}" for kind, count in kinds.items())
    yield f"Connectomes of {files[0].regions:,} regions were read from {held}."
    names = " ".join(path.name for scan in scans for path in scan.runs)
    for what, keys in ("task", "task"), ("atlas", "atlas|seg"):
        if values := sorted(set(re.findall(rf"_(?:{keys})-([A-Za-z0-9]+)", names))):
            yield f"The {what} was {' or '.join(values)}."
    yield from describe_values({file.filled for file in files}, form)
    if volumes := [file.volumes for file in files if file.volumes]:
        after = ", after censoring" * any(file.censored for file in files)
        yield f"Each time series gave Pearson correlations over {_span(volumes)} volumes{after}."
    runs, whose = [len(scan.runs) for scan in scans], "session" if are_sessions(scans) else "subject"
    mean = f"files, which were averaged {'in Fisher z' if correlations else 'as they are, not being correlations'}"
    yield f"Each {whose} had {_span(runs)} {mean if max(runs) > 1 else 'file'}."


def _span(counts: Sequence[int]) -> str:
    return f"{min(counts):,}" + f" to {max(counts):,}" * (max(counts) > min(counts))
