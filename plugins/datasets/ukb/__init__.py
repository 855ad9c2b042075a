"""The UK Biobank's resting-state network matrices."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from harness import (
    Cohort,
    Description,
    Factories,
    Faults,
    InputError,
    OneOrMore,
    Request,
    Table,
    hookimpl,
    listing,
    read_subjects,
    subject_key,
)

from ...references import ALFARO_ALMAGRO, MILLER
from ..reading.cache import Parsed, forget
from ..reading.cohort import as_cohort
from ..reading.features import read_features
from ..reading.options import Format, TextDataset
from ..reading.patterns import Scan, are_sessions, matching, refuse_copies, walk
from ..reading.phenotypes import open_tables, search_tables
from ..reading.scans import read_scans
from .fields import read_fields

_BULK = re.compile(r"(?P<eid>\d+)_(?P<field>2575[0-3])_(?P<instance>\d)_0\.txt(\.gz)?")
_WITHDRAWALS = re.compile(r"(w\d{3,}(?:[\W_].*)?|withdraw.*)\.(csv|tsv|txt|xlsx)(\.gz)?", re.IGNORECASE)
_IDENTIFIERS = ("eid", "f.eid", "n_eid", "participant.eid", "Participant ID")
_PARTIAL = (25752, 25753)


class Ukb(TextDataset):
    """The UK Biobank's network matrices, from its bulk files, with fields under any spelling."""

    root: Path
    """The folder to search."""
    phenotypes: OneOrMore[Path] = ()
    """By default, the tables in `root` and its folders that have an `eid` column."""
    field: Literal[25750, 25751, 25752, 25753] = 25751
    """25751 (55 regions) or 25750 (21) for full correlation, and 25753 or 25752 for partial. The values are
    z-statistics, and are used as stored."""
    instance: Annotated[OneOrMore[Literal[2, 3]], Field(min_length=1)] = (2,)
    """The imaging visit. With both, each scan is a row and each person a group."""
    withdrawn: OneOrMore[Path] = ()
    """Files with one eid to a line, beside those below `root` that are named as the UK Biobank names them."""

    def describe(self) -> Description:
        return Description("the UK Biobank", references=[MILLER, ALFARO_ALMAGRO])

    def load(self, request: Request) -> Cohort:
        faults, several = Faults(), len(set(self.instance)) > 1
        with faults.at():
            files = list(walk(self.root))
            lists = [path for path in files if _WITHDRAWALS.fullmatch(path.name)]
            with faults.at("withdrawn"):
                lists += [path for pattern in self.withdrawn for path in matching(pattern)]
                withdrawn = {eid for path in lists for eid in self._withdrawals(path)}
            found = self._scans(files) if several or not self.features else []
            tables = self._tables(lists)
        if faults:
            forget(request.cache)  # There may be new withdrawals, and the cache must not outlast them.
        faults.raise_any()
        scans = [scan for scan in found if subject_key(scan.subject) not in withdrawn]
        if found and not scans:
            forget(request.cache)
            raise InputError("every participant with a connectome is listed. Check the files.", key="withdrawn")
        left_out = len(found) - len(scans)
        if self.features:
            scans, parsed = self._features(scans, withdrawn, request)
            left_out = left_out if several else parsed.withdrawn
        else:
            with faults.at():
                parsed = self._connectomes(scans, request)
        with faults.at():
            phenotypes, codes = read_fields(tables, request.columns, scans, self.instance, withdrawn)
        faults.raise_any()
        return replace(
            as_cohort(scans, parsed, phenotypes),
            codes=codes,
            withdrawn=sorted(withdrawn),
            dropped={"withdrawn": left_out},
            credit="UK Biobank (Miller et al., 2016; Alfaro-Almagro et al., 2018).",
        )

    def _connectomes(self, scans: Sequence[Scan], request: Request) -> Parsed:
        parsed = read_scans(scans, Format(edge_order="tril", encoding=self.encoding), request)
        how_read = (*parsed.how_read, f"The connectomes were those of field {self.field}.")
        return replace(parsed, how_read=how_read, measure="partial" if self.field in _PARTIAL else "correlation")

    def _features(self, scans: list[Scan], withdrawn: set[str], request: Request) -> tuple[list[Scan], Parsed]:
        """With both visits, `scans` are those of the bulk files. With one visit, there are none."""
        try:
            features = read_features(self, _IDENTIFIERS, request, "instance", withdrawn=withdrawn)
        except InputError:
            forget(request.cache)
            raise
        if scans:
            features = features.of_scans(scans)
        elif are_sessions(features.scans):
            people = dict.fromkeys(scan.subject for scan in features.scans)
            features = features.of_scans([Scan(eid, str(self.instance[0])) for eid in people])
        return [scan if scans else Scan(scan.subject) for scan in features.scans], features.parsed

    def _withdrawals(self, path: Path) -> list[str]:
        eids = list(map(subject_key, read_subjects(path, encoding=self.encoding)))
        if odd := [eid for eid in eids if not eid.removeprefix("-").isdigit()]:
            raise InputError(f"{path} has {listing(odd)}, which is not an eid. Write one eid to a line.")
        return eids

    def _scans(self, files: list[Path]) -> list[Scan]:
        bulk = [(name, path) for path in files if (name := _BULK.fullmatch(path.name))]
        visits = set(map(str, self.instance))
        chosen = [
            (name, path) for name, path in bulk if name["field"] == str(self.field) and name["instance"] in visits
        ]
        if absent := visits - {name["instance"] for name, _ in chosen}:
            present = listing(sorted({f"field {name['field']}, instance {name['instance']}" for name, _ in bulk}), 8)
            advice = f"It has {present}: set `field` and `instance`." if bulk else "Download that field's bulk files."
            raise InputError(f"{self.root} holds no <eid>_{self.field}_{min(absent)}_0.txt. {advice}", key="root")
        refuse_copies(path for _, path in chosen)
        return [Scan(name["eid"], name["instance"] if len(visits) > 1 else None, (path,)) for name, path in chosen]

    def _tables(self, withdrawals: Sequence[Path]) -> list[Table]:
        def open_one(path: Path) -> Table:
            return self.open_table(path, *_IDENTIFIERS)

        if self.phenotypes:
            return open_tables(self.phenotypes, open_one)
        tables = search_tables(self.root, open_one, 'fields, with an "eid" column', r"ukb[^/]*\.txt")
        return [table for table in tables if table.path not in withdrawals]


@hookimpl
def harness_datasets() -> Factories:
    return {"ukb": Ukb}
