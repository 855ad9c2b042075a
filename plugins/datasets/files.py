"""A cohort from the user's own files."""

from pathlib import Path

from harness import Cohort, Factories, Faults, InputError, OneOrMore, Request, hookimpl, suggest

from .reading.cohort import as_cohort
from .reading.phenotypes import open_tables, read_phenotypes
from .reading.sources import ConnectomeFiles


class Files(ConnectomeFiles):
    """Connectomes or time series, as a stack or a file per subject, with tables of phenotypes."""

    phenotypes: OneOrMore[Path] = ()
    id: OneOrMore[str] = ()
    """The column of identifiers, or its name in each table."""
    session: str | None = None
    """The column that tells a subject's visits apart, where the pattern has {session}."""

    def load(self, request: Request) -> Cohort:
        faults = Faults()
        with faults.at():
            source = self.find_source()
        with faults.at():
            self._check_options()
            tables = open_tables(self.phenotypes, lambda path: self.open_table(path, *self.id))
            names = [name for table in tables for name in table.names if name]
            if self.session and self.session not in names:
                raise InputError(f'no table has "{self.session}". {suggest(self.session, names)}', key="session")
        faults.raise_any()
        with faults.at():
            phenotypes = read_phenotypes(tables, request.columns, source.scans, self.session)
            phenotypes = self.with_motion(phenotypes, source.scans, request)
        with faults.at():
            parsed = source.read(request)
        faults.raise_any()
        return as_cohort(source.scans, parsed, phenotypes, listed=bool(self.subjects))

    def _check_options(self) -> None:
        if self.phenotypes and not self.id:
            raise InputError("required: the column of the phenotypes that identifies the subjects.", key="id")
        by_session = "{session}" in (self.connectomes or self.timeseries or "")
        if by_session and self.phenotypes and not self.session:
            raise InputError(
                "required with {session}: the column of the phenotypes that names the visit. To average each "
                "subject's sessions instead, write * for {session}.",
                key="session",
            )
        if self.session and not by_session:
            raise InputError("it needs a pattern with {session}, to tell which file is of which visit.", key="session")


@hookimpl
def harness_datasets() -> Factories:
    return {"files": Files}
