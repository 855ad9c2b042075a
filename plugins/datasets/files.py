"""A cohort from the user's own files."""

from collections.abc import Sequence
from pathlib import Path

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
    subject_key,
    suggest,
)

from .reading.cohort import as_cohort
from .reading.features import table_scan
from .reading.patterns import Scan, are_sessions
from .reading.phenotypes import open_tables, read_phenotypes, session_key
from .reading.sources import ConnectomeFiles


class Files(ConnectomeFiles):
    """Connectomes or time series, as a stack or a file per subject, with tables of phenotypes."""

    phenotypes: OneOrMore[Path] = ()
    """One table or a list, which may hold `*`. `harness predict` needs none."""
    id: OneOrMore[str] = ()
    """The column of identifiers, or a list where the tables name it differently."""
    session: str | None = None
    """The column that names the visit, with `{session}` in the pattern or with `features`."""

    def describe(self) -> Description:
        return Description("the study’s own files")

    def load(self, request: Request) -> Cohort:
        faults, found = Faults(), None
        with faults.at():
            if not self.features:
                found = self.found_scans()
            elif self.id:
                features = self.listed_features(self.id, request, self.session)
        with faults.at():
            self._check_options()
            tables = open_tables(self.phenotypes, lambda path: self.open_table(path, *self.id))
            names = [name for table in tables for name in table.names if name]
            if self.session and self.session not in names and (self.phenotypes or not self.features):
                raise InputError(f'no table has "{self.session}". {suggest(self.session, names)}', key="session")
        faults.raise_any()
        if not found and self.session and not are_sessions(features.scans):
            features = features.of_scans(self._visits(tables, self.session))
        scans = found.scans if found else features.scans
        with faults.at():
            phenotypes = read_phenotypes(tables, request.columns, scans, self.session)
            phenotypes = self.with_motion(phenotypes, scans, request)
        with faults.at():
            parsed = found.read(request) if found else features.parsed
        faults.raise_any()
        return as_cohort(scans, parsed, phenotypes, listed=bool(self.subjects))

    def _visits(self, tables: Sequence[Table], session: str) -> list[Scan]:
        """The visits that the phenotypes list, for a table of features that has one row for each person."""
        rows = (row for table in tables if session in table.names for row in table.rows([], session).index)
        scans = {(subject_key(name), session_key(visit)): table_scan(name, visit) for name, visit in rows if visit}
        if not scans:
            raise InputError(f'no table has a value in "{session}". Add that column to `features`.', key="session")
        return list(scans.values())

    def _check_options(self) -> None:
        if (self.phenotypes or self.features) and not self.id:
            raise InputError("required: the column of the tables that identifies the subjects.", key="id")
        by_session = "{session}" in (self.connectomes or self.timeseries or "")
        if by_session and self.phenotypes and not self.session:
            raise InputError(
                "required with {session}: the column of the phenotypes that names the visit. To average each "
                "subject's sessions instead, write * for {session}.",
                key="session",
            )
        if self.session and not (by_session or self.features):
            raise InputError("it needs a pattern with {session}, to tell which file is of which visit.", key="session")


@hookimpl
def harness_datasets() -> Factories:
    return {"files": Files}
