"""Puts scans, their edges and the phenotypes together for the core."""

from collections.abc import Sequence

from harness import Cohort

from .cache import Parsed
from .patterns import Scan, are_sessions
from .phenotypes import Phenotypes


def as_cohort(scans: Sequence[Scan], parsed: Parsed, phenotypes: Phenotypes, *, listed: bool = False) -> Cohort:
    """Without any table, every scan has a blank row. A stack's scans are always `listed` in an order of their own."""
    names = [scan.name for scan in scans]
    return Cohort(
        names,
        parsed.edges,
        phenotypes.frame if phenotypes.available else phenotypes.frame.reindex(names),
        regions=parsed.labels or None,
        columns=tuple(phenotypes.available),
        sources={**phenotypes.available, **phenotypes.sources},
        persons=[scan.subject for scan in scans] if are_sessions(scans) else None,
        listed=listed or not scans[0].runs,
        how_read=parsed.how_read,
        spellings=phenotypes.spellings,
    )
