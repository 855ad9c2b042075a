"""Each region's name, network and place: from `atlas_labels`, from the dataset's plugin, or from the names alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..interface.arrays import Floats
from ..interface.datasets import Cohort
from ..interface.faults import InputError, listing, suggest
from ..interface.limits import MAX_NETWORKS
from ..results.record import RegionRecord
from .atlas_table import AtlasTable

_YEO = r"(?:Vis|Visual|SomMot|DorsAttn|SalVentAttn|Limbic|Cont|Default|TempPar|Aud|Language)(?:[ABC]|Cent|Peri)?"
# Without the prefix, only the networks' own names count, since other atlases have labels such as LH_Thalamus_1.
_SCHAEFER = re.compile(rf"(?:\d+Networks_[LR]H_([A-Z]+)|[LR]H_({_YEO}))(?:_.+)?", re.IGNORECASE)
_MAX_MILLIMETRES = 250


@dataclass(frozen=True)
class Atlas:
    regions: tuple[RegionRecord, ...]
    """All the dataset's, in the order of its edges."""
    doubt: str = ""
    """A warning, where the names could not confirm the order of the table's rows."""


def atlas_of_cohort(cohort: Cohort, count: int) -> Atlas:
    """For a cohort of `count` regions."""
    names = [str(name) for name in (range(1, count + 1) if cohort.regions is None else cohort.regions)]
    networks = schaefer_networks(names) if cohort.networks is None else cohort.networks
    coordinates = None if cohort.coordinates is None else np.asarray(cohort.coordinates, float)
    if len(networks) != count or (coordinates is not None and coordinates.shape != (count, 3)):
        raise InputError(f"its plugin must give one network, and three coordinates, for each of {count:,} regions.")
    return Atlas(_regions(names, networks, coordinates, "its plugin"))


def atlas_of_table(table: AtlasTable, own_names: Sequence[str] | None, count: int) -> Atlas:
    """For a cohort of `count` regions, which it calls by its `own_names`."""
    if not count:
        raise InputError("it applies to connectomes, and the dataset is a table of features. Remove it.")
    own = [] if own_names is None else list(map(str, own_names))
    # Names such as 1, 2 or ROI_1, ROI_2 only count the regions.
    are_words = len({re.sub(r"\d", "", name) for name in own}) > 1
    rows, doubt = _rows_by_name(table, own, are_words=are_words), ""
    if rows is None:
        _check_order(table, count)
        rows = list(range(count))
        if are_words:
            doubt = (
                f"{table.path} has none of the dataset's names for its regions, so its rows are taken in order: "
                f'"{table.names[0]}" is "{own[0]}". Check that this is right.'
            )
    names = [table.names[row] for row in rows]
    networks = schaefer_networks(names) if table.networks is None else [table.networks[row] for row in rows]
    if table.networks is None and not any(networks):
        raise InputError(f'no column "network" in {table.path}. Add it, and leave it blank for a region that has none.')
    coordinates = None if table.coordinates is None else table.coordinates[rows]
    return Atlas(_regions(names, networks, coordinates, str(table.path)), doubt)


def schaefer_networks(names: Sequence[str]) -> list[str | None]:
    """The network in each label such as 7Networks_LH_Vis_1, provided that most labels have that form."""
    found = [match and (match[1] or match[2]) for match in (_SCHAEFER.fullmatch(name.strip("# ")) for name in names)]
    return found if 2 * found.count(None) < len(found) else [None] * len(found)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _rows_by_name(table: AtlasTable, own: Sequence[str], *, are_words: bool) -> list[int] | None:
    """The row of each region. It is None where the names tell nothing."""
    ours, theirs = list(map(_key, own)), list(map(_key, table.names))
    if ours == theirs:
        return list(range(len(ours)))
    lacking = [name for name, key in zip(own, ours, strict=True) if key not in theirs]
    if len(lacking) == len(own) or (lacking and not are_words):
        return None
    if lacking:
        advice = suggest(lacking[0], table.names)
        raise InputError(f"{table.path} has no row for the dataset's region {listing(lacking, 3)}. {advice}")
    if repeated := [name for name, key in zip(own, ours, strict=True) if ours.count(key) + theirs.count(key) > 2]:
        raise InputError(
            f'several regions or rows are called "{repeated[0]}", so {table.path} cannot be matched by name. List '
            "exactly the dataset's regions, in its order."
        )
    return list(map(theirs.index, ours))


def _check_order(table: AtlasTable, count: int) -> None:
    if len(table.names) != count:
        raise InputError(
            f'{table.path} names {len(table.names):,} regions, starting with "{table.names[0]}", and the connectomes '
            f"have {count:,}. List exactly those, in their order, with no row for the background."
        )
    if table.unsorted_by:
        raise InputError(
            f'the rows of {table.path} are not in the order of its column "{table.unsorted_by}", and the dataset has '
            "no names to match them by. Sort them as the connectomes are, or remove that column if they already are."
        )


def _regions(
    names: Sequence[str], networks: Sequence[str | None], coordinates: Floats | None, source: str
) -> tuple[RegionRecord, ...]:
    if (count := len(set(filter(None, networks)))) > MAX_NETWORKS:
        raise InputError(f"{source} names {count:,} networks, and the limit is {MAX_NETWORKS}. Join some.")
    places = [None] * len(names) if coordinates is None else coordinates.tolist()
    inside = (place is None or all(abs(one) <= _MAX_MILLIMETRES for one in place) for place in places)
    if odd := [name for name, is_inside in zip(names, inside, strict=True) if not is_inside]:
        raise InputError(
            f"{source} gives no place in a brain for {listing(odd, 3)}. Give x, y and z in MNI "
            "millimetres for every region, or for none."
        )
    return tuple(
        RegionRecord(name=name, network=str(network) if network else None, xyz=place)
        for name, network, place in zip(names, networks, places, strict=True)
    )
