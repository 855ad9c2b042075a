"""Puts scans, their edges and the phenotypes together for the core."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness import Cohort, match_subjects

from .cache import Parsed
from .description import describe_series
from .patterns import Scan, are_sessions
from .phenotypes import Phenotypes

if TYPE_CHECKING:
    import pandas as pd

TOO_SHORT = "too few volumes"


def as_cohort(scans: Sequence[Scan], parsed: Parsed, phenotypes: Phenotypes, *, listed: bool = False) -> Cohort:
    """Without any table, every scan has a blank row. A stack's scans are always `listed` in an order of their own."""
    too_short = set(parsed.too_short)
    kept = [scan for position, scan in enumerate(scans) if position not in too_short]
    names, frame = [scan.name for scan in kept], phenotypes.frame
    if too_short:
        frame = _without(frame, [scans[position].name for position in too_short], names)
    joined = parsed.joined and parsed.timeseries is not None
    return Cohort(
        names,
        parsed.edges,
        frame if phenotypes.available else frame.reindex(names),
        regions=None if parsed.features else parsed.labels or None,
        columns=tuple(phenotypes.available),
        sources={**phenotypes.available, **phenotypes.sources},
        persons=[scan.subject for scan in kept] if are_sessions(scans) else None,
        dropped={TOO_SHORT: len(too_short)} if too_short else {},
        listed=listed or not (scans[0].runs or parsed.features),
        how_read=(*parsed.how_read, *describe_series(joined=joined)),
        spellings=phenotypes.spellings,
        features=parsed.labels if parsed.features else None,
        timeseries=parsed.timeseries,
        measure=parsed.measure,
    )


def _without(frame: "pd.DataFrame", dropped: Sequence[str], kept: Sequence[str]) -> "pd.DataFrame":
    """Without the rows of dropped scans, which the core would count again as subjects who have no connectome."""
    table = list(frame.index.unique())
    rows = set(match_subjects(dropped, table).tolist()) - {-1, *match_subjects(kept, table).tolist()}
    return frame[~frame.index.isin([table[row] for row in rows])]
